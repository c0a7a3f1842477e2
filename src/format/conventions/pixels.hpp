#pragma once

#include <string>

namespace chunkwise::internal {

// These attributes of an image are objects with a member for each axis that they know, by its name:
// the distance from one pixel to the next, and the unit of that.
inline constexpr const char* kPixelSize = "pixel_size";
inline constexpr const char* kPixelUnits = "pixel_units";

/// The name that OME-Zarr has for a unit of length or time: "micrometer" for "µm". Any other text
/// comes back as it is.
std::string full_unit_name(const std::string& unit);

}  // namespace chunkwise::internal
