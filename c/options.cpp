#include "options.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "chunkwise/error.hpp"

namespace c_api {

namespace {

using Json = nlohmann::ordered_json;

bool is_integer(const Json& value) {
  return value.is_number_integer() && !(value.is_number_unsigned() && value > INT64_MAX);
}

[[noreturn]] void fail_type(const std::string& key, const char* wanted, const std::string& value) {
  throw cw::TypeError("the option " + key + " must be " + wanted + ", not " + value);
}

Json parse_object(const char* json) try {
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    constexpr int kMaxDepth = 128;
    if (depth > kMaxDepth) throw cw::ValueError("the options are nested more than 128 deep");
    return true;
  };
  Json object = Json::parse(json, limit_depth);
  if (!object.is_object()) throw cw::TypeError("the options must be a JSON object");
  return object;
} catch (const Json::exception& error) {
  throw cw::ValueError(std::string("the options are not valid JSON: ") + error.what());
}

}  // namespace

Options::Options(const char* json) {
  if (json == nullptr ||
      std::string_view(json).find_first_not_of(" \t\r\n") == std::string_view::npos) {
    return;
  }
  const Json object = parse_object(json);
  for (const auto& [key, value] : object.items()) values_[key] = value.dump();
}

std::optional<std::string> Options::json(const std::string& key) {
  known_ += (known_.empty() ? "" : ", ") + key;
  const auto taken = values_.extract(key);
  if (!taken || taken.mapped() == "null") return {};
  return taken.mapped();
}

std::optional<std::string> Options::text_or_json(const std::string& key) {
  const std::optional<std::string> value = json(key);
  return value && value->starts_with('"') ? Json::parse(*value).get<std::string>() : value;
}

std::optional<std::string> Options::text(const std::string& key) {
  const std::optional<std::string> value = json(key);
  if (!value) return {};
  if (!value->starts_with('"')) fail_type(key, "a string", *value);
  return Json::parse(*value).get<std::string>();
}

std::optional<bool> Options::flag(const std::string& key) {
  const std::optional<std::string> value = json(key);
  if (!value) return {};
  if (value != "true" && value != "false") fail_type(key, "true or false", *value);
  return value == "true";
}

std::optional<std::int64_t> Options::integer(const std::string& key) {
  const std::optional<std::string> value = json(key);
  if (!value) return {};
  const Json number = Json::parse(*value);
  if (!is_integer(number)) fail_type(key, "an integer", *value);
  return number.get<std::int64_t>();
}

std::optional<int> Options::small_integer(const std::string& key) {
  const std::optional<std::int64_t> number = integer(key);
  if (!number) return {};
  if (!std::in_range<int>(*number)) throw cw::OverflowError("the option " + key + " is too large");
  return static_cast<int>(*number);
}

std::optional<cw::Shape> Options::shape(const std::string& key) {
  const std::optional<std::string> value = json(key);
  if (!value) return {};
  const Json list = Json::parse(value->starts_with('[') ? *value : '[' + *value + ']');
  if (!std::all_of(list.begin(), list.end(), is_integer)) fail_type(key, "integers", *value);
  return list.get<cw::Shape>();
}

std::optional<cw::Dims> Options::dims() {
  const std::optional<std::string> value = json("dims");
  if (!value) return {};
  cw::Dims names;
  for (const Json& name : Json::parse(value->starts_with('[') ? *value : '[' + *value + ']')) {
    if (!name.is_string() && !name.is_null()) fail_type("dims", "strings", *value);
    names.push_back(name.is_null() ? "" : name.get<std::string>());
  }
  return names;
}

cw::Layout Options::layout() {
  cw::Layout layout{shape("chunk_shape"), shape("block_shape"), text_or_json("codec").value_or("")};
  if (const auto favor = text("favor")) layout.favor = cw::parse_favor(*favor);
  layout.keep_bits = small_integer("keep_bits");
  return layout;
}

void Options::finish() const {
  if (values_.empty()) return;
  throw cw::TypeError("unknown option '" + values_.begin()->first + "'; the options are " + known_);
}

}  // namespace c_api
