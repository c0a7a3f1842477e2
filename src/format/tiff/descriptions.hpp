#pragma once

#include <string>
#include <vector>

#include "format/tiff/image.hpp"

// TIFF knows only pages. Programs say in a page's description what arrays those make. Each function
// here gives no images if the description is of another kind, or was copied from another image and
// does not fit the pages. Damage is a DataError.

namespace chunkwise::internal::tiff {

/// OME-TIFF. Its images may have pages in files beside `location`, whose own pages are `pages`.
std::vector<Image> ome_images(const Location& location, const std::string& description,
                              const Pages& pages);

/// A stack or a hyperstack of ImageJ. `first` is the directory of the first page.
std::vector<Image> imagej_images(const Reader& reader, const Directory& first,
                                 const std::string& description, const Pages& pages);

/// The arrays of tifffile. If all are alike, they are one image with a further axis.
std::vector<Image> shaped_images(const Reader& reader, const Pages& pages);

}  // namespace chunkwise::internal::tiff
