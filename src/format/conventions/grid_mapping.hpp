#pragma once

#include <string>
#include <vector>

namespace chunkwise::internal {

// A grid mapping is a variable whose attributes describe a map projection. Its value means nothing.
// All attributes here are the text of a JSON object.

/// One entry of an array's attribute `grid_mapping`.
struct GridMapping {
  std::string name;
  /// Those that it applies to in CF's long form, "crs: x y". Empty in the short form, "crs".
  std::vector<std::string> coordinates{};

  friend bool operator==(const GridMapping&, const GridMapping&) = default;
};

/// Those that an array's attributes name.
std::vector<GridMapping> grid_mappings_in(const std::string& attrs);

/// The attribute `grid_mapping` that names them.
std::string grid_mapping_text(const std::vector<GridMapping>& mappings);

/// Whether these are the attributes of a grid mapping.
bool describes_projection(const std::string& attrs);

/// An attribute by which two grid mappings are different projections. Empty if there is none.
std::string projection_difference(const std::string& attrs, const std::string& other_attrs);

}  // namespace chunkwise::internal
