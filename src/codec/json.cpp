#include "codec/json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array<std::pair<std::string_view, double>, 3> kWords{
    {{"NaN", std::numeric_limits<double>::quiet_NaN()},
     {"Infinity", kInfinity},
     {"-Infinity", -kInfinity}}};

/// A parsed value takes up to fifty times the memory of its text.
constexpr std::int64_t kMaxValues = std::int64_t{1} << 22;

/// Strict JSON in which `null` stands in for each bare NaN or Infinity.
struct StrictText {
  std::string text;
  std::map<std::size_t, double> stand_ins;  ///< By the number of nulls that come before.
};

StrictText make_strict(std::string_view text) {
  StrictText strict;
  std::size_t nulls = 0;
  std::int64_t values = 0;
  while (!text.empty()) {
    const bool starts_value = text.front() == ',' || text.front() == '[' || text.front() == '{';
    if (starts_value && ++values > kMaxValues) {
      fail<DataError>("JSON has more values than the limit of {}", kMaxValues);
    }
    std::size_t length = 1;
    if (text.front() == '"') {
      while (length < text.size() && text[length] != '"') length += text[length] == '\\' ? 2 : 1;
      length = std::min(length + 1, text.size());
    }
    const auto* word =
        std::ranges::find_if(kWords, [&](const auto& w) { return text.starts_with(w.first); });
    if (word != kWords.end()) {
      strict.stand_ins[nulls++] = word->second;
      strict.text += "null";
      length = word->first.size();
    } else {
      if (text.starts_with("null")) ++nulls;
      strict.text += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return strict;
}

/// The library's own builder rounds long integers, and takes quadratic time on large objects.
class Builder final : public nlohmann::json_sax<Json> {
 public:
  Builder(Json& root, const StrictText& strict, int max_depth)
      : root_(root), strict_(strict), max_depth_(max_depth) {}

  bool null() override {
    const auto found = strict_.stand_ins.find(nulls_++);
    return add(found == strict_.stand_ins.end() ? Json() : Json(found->second));
  }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& text) override {
    if (text.find_first_not_of("-0123456789") != std::string::npos) return add(value);
    return add(Json::binary({text.begin(), text.end()}));
  }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    Level& level = levels_.back();
    const auto [place, is_new] = level.places.try_emplace(name, level.members.size());
    if (is_new) level.members.emplace_back(std::move(name), Json());
    level.current = place->second;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view message = error.what();
    fail<DataError>("not valid JSON: {:.200}", message.substr(message.find("] ") + 2));
  }

 private:
  struct Level {
    Json value;
    std::vector<std::pair<std::string, Json>> members{};
    std::unordered_map<std::string, std::size_t> places{};
    std::size_t current = 0;
  };

  bool add(Json value) {
    if (levels_.empty()) {
      root_ = std::move(value);
    } else if (Level& level = levels_.back(); level.value.is_array()) {
      level.value.push_back(std::move(value));
    } else {
      level.members[level.current].second = std::move(value);
    }
    return true;
  }

  bool open(Json container) {
    if (std::ssize(levels_) >= max_depth_) {
      fail<DataError>("JSON is nested deeper than the limit of {} levels", max_depth_);
    }
    levels_.push_back({std::move(container)});
    return true;
  }

  bool close() {
    Level level = std::move(levels_.back());
    levels_.pop_back();
    if (!level.value.is_object()) return add(std::move(level.value));
    return add(Json::object_t(std::make_move_iterator(level.members.begin()),
                              std::make_move_iterator(level.members.end())));
  }

  Json& root_;
  const StrictText& strict_;
  int max_depth_;
  std::vector<Level> levels_;
  std::size_t nulls_ = 0;
};

std::string scalar_text(const Json& value, JsonStyle style) {
  if (value.is_binary()) return {value.get_binary().begin(), value.get_binary().end()};
  if (value.is_number_float() && !std::isfinite(value.get<double>())) {
    const double number = value.get<double>();
    std::string word = number < 0 ? "-Infinity" : "Infinity";
    if (std::isnan(number)) word = "NaN";
    return style == JsonStyle::Compact ? word : '"' + word + '"';
  }
  try {
    return value.dump();
  } catch (const Json::type_error&) {
    fail<ValueError>("the text {} is not valid UTF-8",
                     value.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
}

void append_json(std::string& out, const Json& value, JsonStyle style, std::size_t depth) {
  if (!value.is_structured() || value.empty()) {
    out += scalar_text(value, style);
    return;
  }
  const bool indented =
      style == JsonStyle::Stored && (value.is_object() || value.front().is_object());
  const auto break_line = [&](std::size_t level) {
    if (indented) out.append("\n").append(2 * level, ' ');
  };
  out += value.is_object() ? '{' : '[';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) out += ',';
    break_line(depth + 1);
    if (value.is_object()) out += scalar_text(item.key(), style) + (indented ? ": " : ":");
    append_json(out, *item, style, depth + 1);
  }
  break_line(depth);
  out += value.is_object() ? '}' : ']';
}

bool is_integer_within(const Json& value, std::int64_t least, std::int64_t most) {
  if (value.is_number_unsigned() && !std::in_range<std::int64_t>(value.get<std::uint64_t>())) {
    return false;
  }
  return value.is_number_integer() && value.get<std::int64_t>() >= least &&
         value.get<std::int64_t>() <= most;
}

}  // namespace

Json parse_json(std::string_view text, int max_depth) {
  if (std::ssize(text) > kMaxJsonBytes) {
    fail<DataError>("JSON of {} bytes is past the limit of {}", text.size(), kMaxJsonBytes);
  }
  const StrictText strict = make_strict(text);
  Json root;
  Builder builder(root, strict, max_depth);
  Json::sax_parse(strict.text, &builder);
  return root;
}

std::string dump_json(const Json& value, JsonStyle style) {
  std::string out;
  append_json(out, value, style, 0);
  return out;
}

std::string excerpt(const Json& value) { return fmt::format("{:.120}", dump_json(value)); }

std::optional<Scalar> json_number(const Json& value) {
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number_float()) return value.get<double>();
  if (value.is_binary()) return Scalar::huge_integer(std::stod(dump_json(value)));
  for (const auto& [word, number] : kWords) {
    if (value.is_string() && value.get_ref<const std::string&>() == word) return number;
  }
  return std::nullopt;
}

const Json* find_member(const Json& object, std::string_view key) {
  if (!object.is_object()) {
    fail<DataError>("expected an object with '{}', found {}", key, excerpt(object));
  }
  const auto found = object.find(std::string(key));
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

const Json& required_member(const Json& object, std::string_view key) {
  const Json* value = find_member(object, key);
  if (value == nullptr) fail<DataError>("'{}' is missing", key);
  return *value;
}

std::string string_member(const Json& object, std::string_view key) {
  const Json& value = required_member(object, key);
  if (!value.is_string()) fail<DataError>("'{}' must be a string, not {}", key, excerpt(value));
  return value.get<std::string>();
}

std::string string_member(const Json& object, std::string_view key, std::string_view fallback) {
  return find_member(object, key) != nullptr ? string_member(object, key) : std::string(fallback);
}

int integer_member(const Json& object, std::string_view key, int least, int most, int fallback) {
  const Json* value = find_member(object, key);
  if (value == nullptr) return fallback;
  if (!is_integer_within(*value, least, most)) {
    fail<DataError>("'{}' must be an integer from {} to {}, not {}", key, least, most,
                    excerpt(*value));
  }
  return value->get<int>();
}

Coords coords_member(const Json& object, std::string_view key, std::int64_t least) {
  const Json& list = required_member(object, key);
  const auto fits = [&](const Json& item) { return is_integer_within(item, least, INT64_MAX); };
  if (!list.is_array() || list.size() > kMaxRank || !std::all_of(list.begin(), list.end(), fits)) {
    fail<DataError>("'{}' must list at most {} integers of at least {}, not {}", key, kMaxRank,
                    least, excerpt(list));
  }
  return list.get<Shape>();
}

std::string extension_name(const Json& extension) {
  return extension.is_string() ? extension.get<std::string>() : string_member(extension, "name");
}

const Json& extension_configuration(const Json& extension) {
  static const Json kEmpty = Json::object();
  const Json* found = extension.is_string() ? nullptr : find_member(extension, "configuration");
  return found != nullptr ? *found : kEmpty;
}

}  // namespace chunkwise::internal
