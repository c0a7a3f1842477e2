#include "dataset/coordinates/coordinates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "api/state.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/reductions.hpp"
#include "codec/json.hpp"
#include "dataset/coordinates/surroundings.hpp"
#include "dataset/coordinates/tracing.hpp"
#include "dataset/joining/parts.hpp"
#include "format/conventions/cf.hpp"

namespace chunkwise::internal {

namespace {

bool has(const Dims& dims, const std::string& name) { return std::ranges::count(dims, name) != 0; }

/// The part of `coordinate` that labels the result. Empty if one of its axes cannot be followed.
std::optional<Array> selected(const Array& coordinate, const Array& operand, const Trace& trace,
                              const Dims& result_dims) {
  const Dims own = coordinate.dims();
  const Dims operand_dims = operand.dims();
  if (std::ssize(own) != coordinate.ndim() || has(own, "")) return {};
  IndexMap map;
  Dims dims;
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    const std::int64_t extent = coordinate.shape()[axis];
    const auto place = std::ranges::find(operand_dims, own[axis]) - operand_dims.begin();
    IndexList indices = Run{0, 1, extent};
    if (place != std::ssize(operand_dims)) {
      const std::optional<AxisMap>& source = trace[place];
      if (!source || operand.shape()[place] != extent) return {};
      if (source->follows == AxisMap::kFixed && !has(result_dims, own[axis])) {
        map.axes.push_back(*source);
        continue;
      }
      if (source->follows == AxisMap::kFixed || result_dims.empty() ||
          result_dims[source->follows] != own[axis]) {
        return {};
      }
      indices = source->indices;
    } else if (has(result_dims, own[axis])) {
      return {};
    }
    map.axes.push_back({map.shape.size(), indices});
    map.shape.push_back(indices.size());
    dims.push_back(own[axis]);
  }
  return ArrayState::of(coordinate).view(map, dims);
}

class Finder {
 public:
  explicit Finder(const Array& result) : result_(node_of(result)), dims_(result.dims()) {}

  void add(const OpenedArray& operand) {
    const std::vector<Trace> traces = traces_of(result_, node_of(operand.array));
    const Dims dims = operand.array.dims();
    if (traces.empty() || dims.empty()) return;
    Surroundings around;
    unless_unreadable([&] { around = Surroundings(operand, false); });
    if (around.attrs) group_attrs_.push_back(*around.attrs);
    found_.unlimited.merge(around.unlimited);
    const std::string attrs = operand.array.attrs();
    std::vector<std::string> names = cf_coordinate_names(attrs);
    names.insert(names.end(), dims.begin(), dims.end());
    Projections projections;
    for (const GridMapping& mapping : grid_mappings_in(attrs)) {
      names.insert(names.end(), mapping.coordinates.begin(), mapping.coordinates.end());
      if (const std::optional<Array> variable = look_up(around, mapping.name)) {
        projections.push_back({mapping, *variable});
      }
    }
    offer_projections(std::move(projections), operand.array, traces);
    // Some programs list a grid mapping among the coordinates too.
    for (const GridMapping& mapping : grid_mappings_in(attrs)) std::erase(names, mapping.name);
    for (const std::string& name : std::set(names.begin(), names.end())) {
      if (is_intermediate(operand) && found_.arrays.contains(name)) continue;
      const std::optional<Array> coordinate = look_up(around, name);
      if (!coordinate) continue;
      offer(name, *coordinate, operand.array, traces);
      for (const char* key : {"bounds", "climatology"}) {
        const std::string edges = cf_text(coordinate->attrs(), key);
        if (const std::optional<Array> bounds = look_up(around, edges)) {
          bounded_[edges] = name;
          offer(edges, *bounds, operand.array, traces);
        }
      }
    }
  }

  Coordinates finish() {
    for (const auto& [edges, name] : bounded_) {
      if (ambiguous_.contains(name) || !found_.arrays.contains(name)) found_.arrays.erase(edges);
    }
    for (const std::string& name : offered_) {
      if (ambiguous_.contains(name)) found_.arrays.erase(name);
      const auto kept = found_.arrays.find(name);
      if (bounded_.contains(name)) continue;
      if (kept != found_.arrays.end()) {
        if (kept->second.dims() != Dims{name} && !is_projection(name)) {
          found_.auxiliary.push_back(name);
        }
      } else if (ambiguous_.contains(name)) {
        omit(name, "the expression combines values at different ones");
      } else if (has(dims_, name)) {
        omit(name, "the result has other positions along it");
      }
    }
    finish_projections();
    finish_group_attrs();
    return std::move(found_);
  }

 private:
  struct Projection {
    GridMapping mapping;
    Array variable;
  };
  using Projections = std::vector<Projection>;

  [[nodiscard]] bool is_projection(const std::string& name) const {
    return std::ranges::any_of(projections_,
                               [&](const Projection& one) { return one.mapping.name == name; });
  }

  /// The first operand that has any gives the result its grid mappings, under whatever names the
  /// others have theirs.
  void offer_projections(Projections projections, const Array& operand,
                         const std::vector<Trace>& traces) {
    if (projections.empty()) return;
    if (projections_.empty()) {
      projections_ = std::move(projections);
      for (const Projection& one : projections_) {
        offer(one.mapping.name, one.variable, operand, traces);
      }
      return;
    }
    const auto same = [](const Projection& a, const Projection& b) {
      return projection_difference(a.variable.attrs(), b.variable.attrs()).empty();
    };
    if (std::ranges::find_first_of(projections, projections_, same) == projections.end()) {
      for (const Projection& one : projections_) ambiguous_.insert(one.mapping.name);
    }
  }

  void finish_group_attrs() {
    if (group_attrs_.empty()) return;
    std::vector<std::string> texts;
    texts.reserve(group_attrs_.size());
    for (const Attrs& attrs : group_attrs_) texts.push_back(attrs.json);
    Json agreed = parse_json(agreed_attrs(texts));
    // These list members of the group, which the result does not have.
    for (const char* key : {"coordinates", "multiscales", "ome", "labels", "plate", "well"})
      agreed.erase(key);
    found_.group_attrs = group_attrs_.front().replaced_by({dump_json(agreed)});
  }

  /// The long form may name only coordinates that the result has.
  void finish_projections() {
    for (const Projection& one : projections_) {
      GridMapping mapping = one.mapping;
      std::erase_if(mapping.coordinates,
                    [&](const std::string& name) { return !found_.arrays.contains(name); });
      if (mapping.coordinates.empty() && projections_.size() > 1) found_.arrays.erase(mapping.name);
      if (found_.arrays.contains(mapping.name)) found_.grid_mappings.push_back(std::move(mapping));
    }
  }

  /// The result does not depend on its coordinates, so one that cannot be had only earns a note.
  template <class Read>
  void unless_unreadable(Read read) {
    const auto note = [&](const Error& error) {
      found_.omissions.push_back(fmt::format("a coordinate is left out: {}", error.what()));
    };
    try {
      read();
    } catch (const DataError& error) {
      note(error);
    } catch (const ValueError& error) {  // Joined files disagree.
      note(error);
    }
  }

  std::optional<Array> look_up(const Surroundings& around, const std::string& name) {
    std::optional<Array> array;
    unless_unreadable([&] { array = around.find(name); });
    return array;
  }

  void offer(const std::string& name, const Array& coordinate, const Array& operand,
             const std::vector<Trace>& traces) {
    offered_.insert(name);
    for (const Trace& trace : traces) {
      const std::optional<Array> part = selected(coordinate, operand, trace, dims_);
      if (!part || ambiguous_.contains(name)) continue;
      const auto [known, is_new] = found_.arrays.emplace(name, *part);
      if (!is_new && !same_coordinate(known->second, *part)) ambiguous_.insert(name);
    }
  }

  void omit(const std::string& name, std::string_view reason) {
    found_.omissions.push_back(fmt::format("the coordinate '{}' is left out: {}", name, reason));
  }

  NodePtr result_;
  Dims dims_;
  Coordinates found_;
  Projections projections_;
  std::vector<Attrs> group_attrs_;
  std::set<std::string> offered_;
  std::set<std::string> ambiguous_;
  /// The coordinate of each array of bounds.
  std::map<std::string, std::string> bounded_;
};

}  // namespace

Coordinates find_coordinates(const Array& result, const std::vector<OpenedArray>& operands) {
  Finder finder(result);
  for (const OpenedArray& operand : operands) finder.add(operand);
  return finder.finish();
}

bool same_coordinate(const Array& a, const Array& b) {
  if (a.shape() != b.shape() || a.dims() != b.dims()) return false;
  if (a.dtype().is_text() != b.dtype().is_text() || a.dtype().is_time() != b.dtype().is_time()) {
    return false;
  }
  const Json ours = parse_json(a.attrs());
  const Json theirs = parse_json(b.attrs());
  for (const char* key : {"units", "calendar", "scale_factor", "add_offset"}) {
    if (ours.value(key, Json()) != theirs.value(key, Json())) return false;
  }
  const auto is_missing = [](const Array& x) { return elementwise("not_equal", {x, x}); };
  const Array same = logical_or(a == b, logical_and(is_missing(a), is_missing(b)));
  return reduce("all", same, {}).item<bool>();
}

}  // namespace chunkwise::internal
