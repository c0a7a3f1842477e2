#include "store/remote/xml.hpp"

#include <expat.h>

#include <memory>

#include "base/parsing.hpp"

namespace chunkwise::internal {

XmlTexts::XmlTexts(std::string_view document) {
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate(nullptr), XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  XML_SetUserData(parser.get(), this);
  XML_SetElementHandler(
      parser.get(),
      [](void* state, const char* name, const char** /*attributes*/) {
        auto& self = *static_cast<XmlTexts*>(state);
        self.path_.append("/").append(name);
        self.text_.clear();
      },
      [](void* state, const char* /*name*/) {
        auto& self = *static_cast<XmlTexts*>(state);
        if (self.path_.size() < 256) self.elements_.emplace_back(self.path_, self.text_);
        self.text_.clear();
        self.path_.resize(self.path_.rfind('/'));
      });
  XML_SetCharacterDataHandler(parser.get(), [](void* state, const char* text, int size) {
    static_cast<XmlTexts*>(state)->text_.append(text, static_cast<std::size_t>(size));
  });
  // S3 keeps a slow answer alive with spaces, which may come before the declaration.
  document = trimmed(document);
  if (XML_Parse(parser.get(), document.data(), static_cast<int>(document.size()), 1) !=
      XML_STATUS_OK) {
    elements_.clear();
  }
}

std::vector<std::string> XmlTexts::all(std::string_view path) const {
  std::vector<std::string> texts;
  for (const auto& [place, text] : elements_) {
    if (place == path) texts.push_back(text);
  }
  return texts;
}

std::string XmlTexts::first(std::string_view path) const {
  const std::vector<std::string> texts = all(path);
  return texts.empty() ? "" : texts.front();
}

}  // namespace chunkwise::internal
