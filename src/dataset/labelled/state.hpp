#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "chunkwise/dataset.hpp"
#include "codec/json.hpp"
#include "format/attributes.hpp"
#include "format/netcdf/writing/habits.hpp"

namespace chunkwise::internal {

/// What a Dataset handle points at.
struct DatasetState {
  static const DatasetState& of(const Dataset& dataset) { return *dataset.state_; }
  [[nodiscard]] Dataset handle() &&;

  /// As messages show it.
  std::string path;
  /// With their stored values, and the attributes that decode them.
  std::map<std::string, Array> arrays;
  Attrs attrs;
  NetcdfHabits habits;
  std::vector<std::string> notes;

  /// The variable that all other arrays merely label, if there is such a one.
  std::string lone;
  /// Whether that was given as an array, and so is saved as one unless a group is asked for.
  bool is_bare = false;
  /// The variables that were asked for by name.
  std::set<std::string> asked;
  /// The group and those above it, for as long as `arrays` are all its arrays, unchanged.
  std::vector<Group> tree;
  /// The names of the groups in it, which only a `tree` brings along.
  std::vector<std::string> groups;

  /// For each dimension that has been selected from, where its positions were at first.
  std::map<std::string, std::vector<std::int64_t>> positions;
  /// The sizes of the cells along such a latitude or longitude, from their former neighbours.
  std::map<std::string, std::vector<double>> cell_sizes;

  /// Decoded. Throws KeyError, listing the names.
  [[nodiscard]] Array decoded(const std::string& name) const;
  /// Decoded, with datetimes as CF's numbers.
  [[nodiscard]] Array coordinate(const std::string& name) const;
  /// Whether an array is named as the dimension, and lies along it alone.
  [[nodiscard]] bool has_coordinate(const std::string& dimension) const;
  /// The name of the array of a coordinate's bounds. Empty if the dataset has none.
  /// If they `may_repeat`, they may have further axes in front, as xarray's joins give them.
  [[nodiscard]] std::string bounds_of(const std::string& name, bool may_repeat = false) const;

  /// The extent of each named dimension.
  [[nodiscard]] std::map<std::string, std::int64_t> dimensions() const;
  /// The arrays that label or measure others: coordinates, bounds, grid mappings, areas of cells.
  [[nodiscard]] std::set<std::string> coordinate_names() const;
  /// Throws ValueError, listing the dimensions, unless there is one of that name.
  void check_dimension(const std::string& name) const;

  /// Keeps only these positions along a dimension, in this order.
  void take(const std::string& dimension, const std::vector<std::int64_t>& kept);
  /// Removes an array, and its name from the attributes of the others.
  void erase(const std::string& name);
};

/// The dataset of the first of `scope`, whose coordinates may lie in the groups after it.
DatasetState dataset_of_group(const std::vector<Group>& scope,
                              const std::vector<std::string>& variables);

/// Those of the file from which any of the arrays come whole.
NetcdfHabits habits_of(const std::map<std::string, Array>& arrays);

/// The arrays that an attribute such as `cell_measures = "area: a"` names: those after `term`, or
/// after any if that is empty.
std::vector<std::string> arrays_named_by_terms(const std::string& text,
                                               const std::string& term = "");

/// A view of `array` with other attributes. `array` itself if `edit` changes nothing.
Array with_attrs(const Array& array, const std::function<void(Json&)>& edit);

inline bool has_dimension(const Array& array, const std::string& name) {
  return std::ranges::count(array.dims(), name) != 0;
}

/// The names with commas between them, or "none".
std::string listed(const std::vector<std::string>& names);

template <class Value>
std::vector<std::string> keys_of(const std::map<std::string, Value>& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

}  // namespace chunkwise::internal
