#include "dataset/labelled/annotating.hpp"

#include <fmt/chrono.h>

#include <array>
#include <ctime>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "base/text.hpp"
#include "format/conventions/quantities.hpp"
#include "store/url.hpp"

namespace chunkwise::internal {

namespace {

/// All other values stay text, so that `units=1` and `version=1.10` do.
constexpr auto kNumeric = std::to_array<std::string_view>(
    {"_FillValue", "missing_value", "scale_factor", "add_offset", "valid_min", "valid_max",
     "valid_range", "actual_range", "flag_values", "flag_masks"});

Json value_for(const std::string& key, const std::string& text) {
  if (std::ranges::count(kNumeric, key) == 0) return text;
  Json numbers = Json::array();
  std::istringstream items(text);
  for (std::string item; std::getline(items, item, ',');) {
    if (const auto whole = parse_number<std::int64_t>(trimmed(item))) {
      numbers.push_back(*whole);
    } else if (const auto real = parse_number<double>(trimmed(item))) {
      numbers.push_back(*real);
    } else {
      fail<ValueError>("the attribute {} holds numbers, such as 0,1.5, not '{}'", key, text);
    }
  }
  return numbers.size() == 1 ? numbers.front() : numbers;
}

void edit_group_attrs(DatasetState& dataset, const std::function<void(Json&)>& edit) {
  Json attrs = parse_json(dataset.attrs.json);
  edit(attrs);
  dataset.attrs = dataset.attrs.replaced_by({dump_json(attrs)});
}

void set_attribute(DatasetState& dataset, const std::vector<std::string>& variables,
                   const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::string target(trimmed(std::string_view(text).substr(0, equals)));
  const std::size_t colon = target.find(':');
  const std::string key = target.substr(colon + 1);
  if (equals == std::string::npos || key.empty() || !is_utf8(text)) {
    fail<ValueError>("'{}' is no attribute in UTF-8 such as units=K, t:units=K or :title=Run",
                     text);
  }
  const std::string value = text.substr(equals + 1);
  const auto edit = [&](Json& attrs) {
    if (value.empty()) {
      attrs.erase(key);
    } else {
      attrs[key] = value_for(key, value);
    }
  };
  if (colon == 0) return edit_group_attrs(dataset, edit);
  for (const std::string& name :
       colon == std::string::npos ? variables : std::vector{target.substr(0, colon)}) {
    if (!dataset.arrays.contains(name)) {
      fail<ValueError>("the result has no variable '{}'; it has {}", name,
                       listed(keys_of(dataset.arrays)));
    }
    dataset.arrays.at(name) = with_attrs(dataset.arrays.at(name), edit);
  }
}

/// The word as a shell takes it, on one line and with no secret.
std::string recorded(std::string word) {
  // A URL may follow a name, as in "t=https://...".
  if (const std::size_t mark = word.find("://"); mark != std::string::npos) {
    const std::size_t start = word.find_last_of("= ", mark) + 1;
    word = word.substr(0, start) + without_secrets(word.substr(start));
  }
  const bool is_text = is_utf8(word);
  std::ranges::replace_if(
      word, [&](unsigned char letter) { return letter < ' ' || (letter > '~' && !is_text); }, '?');
  if (!word.empty() && word.find_first_of(" '\"\\$&|;<>()*?[]{}!#~`") == std::string::npos)
    return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

void annotate(DatasetState& dataset, const std::vector<std::string>& variables,
              const Annotations& annotations) {
  if (!annotations.command.empty()) {
    std::string line = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}:", fmt::gmtime(std::time(nullptr)));
    for (const std::string& word : annotations.command) line += ' ' + recorded(word);
    edit_group_attrs(dataset, [&](Json& attrs) {
      Json& history = attrs["history"];
      if (history.is_array()) {
        history.insert(history.begin(), line);
      } else {
        const std::string earlier = text_attribute(attrs, "history");
        history = earlier.empty() ? line : line + '\n' + earlier;
      }
    });
  }
  for (const std::string& text : annotations.attrs) set_attribute(dataset, variables, text);
}

}  // namespace chunkwise::internal
