#include "format/tiff/xml.hpp"

#include <expat.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "base/parsing.hpp"

namespace chunkwise::internal::tiff {

namespace {

/// Deeper elements are left out: none is of interest, and they are destroyed by recursion.
constexpr std::size_t kMaxDepth = 8;

struct TreeBuilder {
  XmlElement top;
  std::vector<XmlElement*> open{&top};
  std::size_t depth = 1;

  static void start(void* builder, const char* name, const char** attributes) {
    auto& self = *static_cast<TreeBuilder*>(builder);
    if (++self.depth > kMaxDepth) return;
    const std::string_view full = name;
    XmlElement element{std::string(full.substr(full.find(':') + 1))};
    for (; *attributes != nullptr; attributes += 2)
      element.attributes[attributes[0]] = attributes[1];
    self.open.push_back(&self.open.back()->children.emplace_back(std::move(element)));
  }

  static void end(void* builder, const char* /*name*/) {
    auto& self = *static_cast<TreeBuilder*>(builder);
    if (self.depth-- <= kMaxDepth) self.open.pop_back();
  }

  static void add_text(void* builder, const char* text, int size) {
    static_cast<TreeBuilder*>(builder)->open.back()->text.append(text, size);
  }
};

}  // namespace

std::string XmlElement::attribute(std::string_view key) const {
  const auto found = attributes.find(key);
  return found != attributes.end() ? found->second : "";
}

const XmlElement* XmlElement::child(std::string_view wanted) const {
  const auto found = std::ranges::find(children, wanted, &XmlElement::name);
  return found != children.end() ? &*found : nullptr;
}

XmlElement parse_xml(std::string_view document) {
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate("UTF-8"), XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  TreeBuilder builder;
  XML_SetUserData(parser.get(), &builder);
  XML_SetElementHandler(parser.get(), TreeBuilder::start, TreeBuilder::end);
  XML_SetCharacterDataHandler(parser.get(), TreeBuilder::add_text);
  document = trimmed(document).substr(0, INT_MAX);
  const auto size = static_cast<int>(document.size());
  if (XML_Parse(parser.get(), document.data(), size, 1) != XML_STATUS_OK) return {};
  return std::move(builder.top.children.front());
}

}  // namespace chunkwise::internal::tiff
