#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "chunkwise/dataset.hpp"
#include "format/attributes.hpp"
#include "format/conventions/grid_mapping.hpp"

namespace chunkwise::internal {

/// What labels the elements of a result, as the CF conventions have it.
struct Coordinates {
  /// With their stored values, their bounds and the grid mappings.
  std::map<std::string, Array> arrays;
  /// Those for the attribute `coordinates`.
  std::vector<std::string> auxiliary;
  std::vector<GridMapping> grid_mappings;
  /// Why others are left out.
  std::vector<std::string> omissions;
  /// What the operands' groups agree on.
  Attrs group_attrs;
  std::set<std::string> unlimited;
};

/// Whether it is no stored operand, but a part of the expression that has coordinates of its own.
/// Those count only where the operands give none.
inline bool is_intermediate(const OpenedArray& operand) { return operand.path.empty(); }

Coordinates find_coordinates(const Array& result, const std::vector<OpenedArray>& operands);

/// Whether two arrays of stored values mean the same. NaN equals NaN.
bool same_coordinate(const Array& a, const Array& b);

}  // namespace chunkwise::internal
