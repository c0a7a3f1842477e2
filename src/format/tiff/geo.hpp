#pragma once

#include <string>

#include "format/tiff/directory.hpp"

namespace chunkwise::internal::tiff {

struct Image;

/// The name of the array that holds the projection of a georeferenced image, as in rioxarray.
inline constexpr const char* kGridMapping = "spatial_ref";

/// The same text for pages that lie in one place on the map and have one no-data value. Empty for a
/// page that says nothing of either.
std::string placement_of(const Directory& directory);

/// Adds what the tags of GeoTIFF and of GDAL say to the image whose first page they describe.
void add_georeferencing(Image& image, const Directory& directory);

}  // namespace chunkwise::internal::tiff
