#include "codec/json_text.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

/// Takes `mark` and the spaces around it from the start of `text`, if it is there.
bool take_mark(std::string_view& text, char mark) {
  skip_spaces(text);
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  skip_spaces(text);
  return true;
}

/// What each character outside a string adds to the depth.
constexpr auto kDepthSteps = [] {
  std::array<std::int8_t, 256> steps{};
  steps['{'] = steps['['] = 1;
  steps['}'] = steps[']'] = -1;
  return steps;
}();

/// Takes the key or value at the start of `text`. Empty if the text ends within it.
std::string_view take_value(std::string_view& text) {
  // Quotes come too often and too irregularly for a branch: this is all ones outside a string.
  std::int64_t outside = -1;
  std::int64_t depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if (depth == 0 && outside != 0 && (next == ',' || next == ':' || kDepthSteps[next] < 0)) {
      const std::string_view value = text.substr(0, i);
      text.remove_prefix(i);
      return value.substr(0, value.find_last_not_of(" \t\r\n") + 1);
    }
    if (next == '\\') [[unlikely]]
      ++i;
    outside ^= -static_cast<std::int64_t>(next == '"');
    depth += kDepthSteps[next] & outside;
  }
  return {};
}

}  // namespace

Json verbatim(std::string_view text) { return Json::binary({text.begin(), text.end()}); }

std::string_view text_under(std::string_view json, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (!take_mark(json, '{')) return {};
    while (take_value(json) != fmt::format("\"{}\"", key)) {
      if (!take_mark(json, ':') || take_value(json).empty() || !take_mark(json, ',')) return {};
    }
    if (!take_mark(json, ':')) return {};
  }
  return take_value(json);
}

std::map<std::string, Json> members_of(const Json& object) {
  if (!object.is_binary()) return object;
  const Json::binary_t& bytes = object.get_binary();
  std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  std::map<std::string, Json> members;
  for (bool goes_on = take_mark(text, '{') && !text.starts_with('}'); goes_on;
       goes_on = take_mark(text, ',')) {
    const Json key = parse_json(take_value(text));
    const std::string_view value = take_mark(text, ':') ? take_value(text) : "";
    if (!key.is_string() || value.empty()) fail<DataError>("not valid JSON at {}", excerpt(key));
    members[key] = verbatim(value);
  }
  if (text != "}") fail<DataError>("not valid JSON at {:.40}", text);
  return members;
}

}  // namespace chunkwise::internal
