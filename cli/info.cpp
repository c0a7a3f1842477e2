#include <fmt/core.h>

#include <cmath>
#include <map>
#include <set>
#include <sstream>

#include "arguments.hpp"
#include "attributes.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/printing.hpp"
#include "chunkwise/reductions.hpp"
#include "commands.hpp"
#include "sources.hpp"
#include "terminal.hpp"

namespace cli {

namespace {

Json value_json(const cw::Scalar& number) {
  if (!number.dtype().is_real()) return number.to_string();
  const auto value = number.as<double>();
  if (number.dtype().is_bool()) return value != 0;
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return Json::parse(cw::to_string(number));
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

/// The names that an array or a group lists as its coordinates.
void add_listed_coordinates(const Json& attrs, std::set<std::string>& names) {
  std::istringstream words(text_attribute(attrs, "coordinates"));
  for (std::string name; words >> name;) names.insert(name);
}

/// Null if it has none, or cannot be read, which `verify` would tell of.
Json range_json(const cw::Array& coordinate) {
  try {
    if (const auto range = cw::range_of_coordinate(cw::cf_decode(coordinate)))
      return {range->first, range->second};
  } catch (const cw::Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return {};
}

/// Describes a tree, and gathers the statistics of all its variables in one read.
class Inspection {
 public:
  explicit Inspection(bool with_stats) : with_stats_(with_stats) {}

  Json of(const cw::Group& group, const Json::json_pointer& place) {  // NOLINT(misc-no-recursion)
    Json members = Json::object();
    std::map<std::string, cw::Array> arrays;
    for (const std::string& name : group.names()) {
      try {
        const cw::Group::Member member = group.member(name);
        if (const auto* array = std::get_if<cw::Array>(&member)) {
          members[name] = inspect(*array);
          arrays.emplace(name, *array);
        } else {
          members[name] = of(std::get<cw::Group>(member), place / "members" / name);
        }
      } catch (const std::exception& error) {
        members[name] = {{"type", "unreadable"}, {"error", error.what()}};
      }
    }
    return of_group(parse_attrs(group.attrs()), std::move(members), arrays, place);
  }

  Json of(const cw::Dataset& dataset) {
    Json members = Json::object();
    std::map<std::string, cw::Array> arrays;
    for (const std::string& name : dataset.names()) {
      members[name] = inspect(arrays.emplace(name, dataset.array(name)).first->second);
    }
    return of_group(parse_attrs(dataset.attrs()), std::move(members), arrays, Json::json_pointer());
  }

  Json of(const cw::Array& array, const Request& request) {
    Json node = inspect(array);
    ask_for_stats(array, Json::json_pointer());
    if (array.dims().empty()) return node;
    try {
      const cw::Dataset dataset = open_sources(request, request.sources, {});
      const cw::Dims dims = array.dims();
      std::set<std::string> coordinates(dims.begin(), dims.end());
      add_listed_coordinates(node["attrs"], coordinates);
      for (const std::string& name : dataset.names()) {
        const Json range = coordinates.contains(name) ? range_json(dataset.array(name)) : Json();
        if (!range.is_null()) node["coordinates"][name] = range;
      }
    } catch (const cw::Error&) {  // NOLINT(bugprone-empty-catch): the array itself is described
    }
    return node;
  }

  void add_stats(Json& root) const {
    const std::vector<cw::Array> figures = cw::compute(figures_);
    auto next = figures.begin();
    for (const Json::json_pointer& place : places_) {
      for (const char* key : {"min", "mean", "max", "missing"})
        root[place]["stats"][key] = value_json((next++)->item());
    }
  }

 private:
  Json of_group(const Json& attrs, Json members, const std::map<std::string, cw::Array>& arrays,
                const Json::json_pointer& place) {
    std::set<std::string> listed;
    add_listed_coordinates(attrs, listed);
    for (const auto& entry : arrays) add_listed_coordinates(members[entry.first]["attrs"], listed);
    std::set<std::string> helpers;
    for (const auto& entry : arrays) {
      for (const char* key : {"bounds", "climatology", "grid_mapping"}) {
        helpers.insert(text_attribute(members[entry.first]["attrs"], key));
      }
    }
    for (const auto& [name, array] : arrays) {
      if (helpers.contains(name)) continue;
      if (!listed.contains(name) && array.dims() != cw::Dims{name}) {
        ask_for_stats(array, place / "members" / name);
      } else if (const Json range = range_json(array); !range.is_null()) {
        members[name]["range"] = range;
      }
    }
    return {{"type", "group"}, {"attrs", attrs}, {"members", members}};
  }

  void ask_for_stats(const cw::Array& stored, const Json::json_pointer& place) {
    if (!with_stats_ || !stored.dtype().is_real() || stored.size() == 0) return;
    const cw::Array values = cw::cf_decode(stored);
    figures_.insert(figures_.end(), {cw::nanmin(values), cw::nanmean(values), cw::nanmax(values),
                                     cw::sum(cw::isnan(values))});
    places_.push_back(place);
  }

  bool with_stats_;
  std::vector<Json::json_pointer> places_;
  /// Four for each of those.
  std::vector<cw::Array> figures_;
};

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

std::string range_text(const Json& range, const Json& attrs) {
  const std::string text =
      range[0] == range[1] ? plain(range[0]) : plain(range[0]) + " .. " + plain(range[1]);
  const std::string units = text_attribute(attrs, "units");
  // A date has a hyphen after its year, and a number of days has none there.
  const bool shows_dates = units.find(" since ") != std::string::npos &&
                           plain(range[0]).find('-', 4) != std::string::npos;
  const std::string remark = shows_dates ? text_attribute(attrs, "calendar") : units;
  return remark.empty() ? text : fmt::format("{} ({})", text, remark);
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
    if (node.contains("range")) detail("range", range_text(node["range"], node["attrs"]));
    const Json coordinates = node.value("coordinates", Json::object());
    for (const auto& item : coordinates.items()) detail(item.key(), range_text(item.value(), {}));
    if (node.contains("stats")) {
      const Json& stats = node["stats"];
      detail("stats",
             fmt::format("min {}, mean {}, max {}, missing {}", plain(stats["min"]),
                         plain(stats["mean"]), plain(stats["max"]), plain(stats["missing"])));
    }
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
  const std::string& source = request.sources.front();
  const std::string& concat = request.reading.concat;
  Inspection inspection(request.stats);
  Json root;
  if (request.sources.size() > 1 || (concat.empty() && is_pattern(source))) {
    root = inspection.of(open_sources(request, request.sources, {}));
  } else {
    const cw::Group::Member member =
        cw::open(source, {.decode = !concat.empty(), .concat = concat});
    const auto* array = std::get_if<cw::Array>(&member);
    root = array != nullptr ? inspection.of(*array, request)
                            : inspection.of(std::get<cw::Group>(member), Json::json_pointer());
  }
  if (request.stats) inspection.add_stats(root);
  if (request.json)
    return {root.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace)};
  std::string text;
  const std::size_t others = request.sources.size() - 1;
  append_tree(text, heading_for(source) + (others == 0 ? "" : fmt::format(" and {} more", others)),
              root, "", /*with_attrs=*/true);
  return {text};
}

}  // namespace cli
