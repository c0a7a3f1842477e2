#include "attributes.hpp"

namespace cli {

Json parse_attrs(std::string_view text) {
  std::string strict;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = in_string && text[0] == '\\' ? 2 : 1;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(word)) length = word.size();
    }
    const char* quote = !in_string && length > 1 ? "\"" : "";
    strict.append(quote).append(text.substr(0, length)).append(quote);
    if (text[0] == '"') in_string = !in_string;
    text.remove_prefix(std::min(length, text.size()));
  }
  return Json::parse(strict);
}

std::string text_attribute(const Json& attrs, const char* name) {
  const auto found = attrs.find(name);
  return found != attrs.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace cli
