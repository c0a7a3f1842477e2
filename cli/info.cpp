#include <fmt/core.h>

#include <cmath>

#include "attributes.hpp"
#include "commands.hpp"
#include "terminal.hpp"
#include "values.hpp"

namespace cli {

namespace {

Json value_json(const cw::Scalar& number) {
  if (!number.dtype().is_real()) return number.to_string();
  const auto value = number.as<double>();
  if (number.dtype().is_bool()) return value != 0;
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return Json::parse(as_in_python(number.to_string(), number.dtype()));
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json inspect(const cw::Array& array) {
  Json dims;
  for (const std::string& name : array.dims()) dims.push_back(name.empty() ? Json() : Json(name));
  const auto fill_value = array.fill_value();
  const auto stored = array.nbytes_stored();
  Json ratio;
  if (stored > 0) ratio = static_cast<double>(array.nbytes()) / static_cast<double>(*stored);
  return {{"type", "array"},
          {"shape", array.shape()},
          {"dtype", array.dtype().name()},
          {"dims", dims},
          {"chunk_shape", or_null(array.chunk_shape())},
          {"block_shape", or_null(array.block_shape())},
          {"codec", or_null(array.codec())},
          {"fill_value", fill_value ? value_json(*fill_value) : Json()},
          {"nbytes", array.nbytes()},
          {"nbytes_stored", or_null(stored)},
          {"ratio", ratio},
          {"attrs", parse_attrs(array.attrs())}};
}

Json inspect(const cw::Group::Member& member) {
  if (const auto* array = std::get_if<cw::Array>(&member)) return inspect(*array);
  const auto& group = std::get<cw::Group>(member);
  Json members = Json::object();
  for (const std::string& name : group.names()) {
    try {
      members[name] = inspect(group.member(name));
    } catch (const std::exception& error) {
      members[name] = {{"type", "unreadable"}, {"error", error.what()}};
    }
  }
  return {{"type", "group"}, {"attrs", parse_attrs(group.attrs())}, {"members", members}};
}

std::string plain(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::string items;
  for (const Json& item : value) items += (items.empty() ? "" : ", ") + plain(item);
  return "(" + items + ")";
}

std::string size_text(const Json& array) {
  std::string text = format_bytes(array["nbytes"].get<double>());
  if (array["nbytes_stored"].is_null()) return text;
  text += ", stored in " + format_bytes(array["nbytes_stored"].get<double>());
  if (array["ratio"].is_null()) return text;
  return text + fmt::format(", ratio {:.2f}", array["ratio"].get<double>());
}

void append_tree(std::string& text, const std::string& name, const Json& node,
                 const std::string& indent, bool with_attrs) {
  const auto line = [&](const std::string& words) { text += indent + printable(words) + "\n"; };
  const auto detail = [&](std::string_view label, const std::string& words) {
    line(fmt::format("  {:<11} {}", label, words));
  };
  if (node["type"] == "unreadable") return line(name + ": unreadable: " + plain(node["error"]));
  if (node["type"] == "group") {
    line(name + ": group");
  } else {
    line(fmt::format("{}: {} {}", name, plain(node["dtype"]), plain(node["shape"])));
    for (const char* key : {"dims", "chunk_shape", "block_shape", "codec", "fill_value"}) {
      if (node[key].is_string() && plain(node[key]).empty()) {
        detail(key, R"("")");
      } else if (!node[key].is_null()) {
        detail(key, plain(node[key]));
      }
    }
    detail("size", size_text(node));
  }
  if (with_attrs) {
    for (const auto& item : node["attrs"].items()) {
      line(fmt::format("  :{} = {}", item.key(), plain(item.value())));
    }
  }
  if (!node.contains("members")) return;
  for (const auto& item : node["members"].items()) {
    append_tree(text, item.key(), item.value(), indent + "  ", false);
  }
}

/// A URL may hold a password or a token.
std::string heading_for(std::string path) {
  if (!path.starts_with("http://") && !path.starts_with("https://")) return path;
  path.erase(std::min(path.find_first_of("?#"), path.size()));
  const std::size_t host = path.find("//") + 2;
  const std::size_t at = path.rfind('@', path.find('/', host));
  return at == std::string::npos ? path : path.erase(host, at + 1 - host);
}

}  // namespace

Outcome describe(const Request& request) {
  const std::string& concat = request.reading.concat;
  const Json root =
      inspect(cw::open(request.source, {.decode = !concat.empty(), .concat = concat}));
  if (request.json)
    return {root.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace)};
  std::string text;
  append_tree(text, heading_for(request.source), root, "", /*with_attrs=*/true);
  return {text};
}

}  // namespace cli
