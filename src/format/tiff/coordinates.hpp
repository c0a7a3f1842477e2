#pragma once

#include <map>
#include <memory>
#include <string>

#include "format/stored.hpp"
#include "format/tiff/image.hpp"

namespace chunkwise::internal::tiff {

/// By name, the grid mapping of a georeferenced image and, unless it is rotated, the x and y of its
/// pixels' centres. They are members of the group at `path`.
std::map<std::string, std::shared_ptr<StoredArray>> coordinates_of(const Image& image,
                                                                   const std::string& path);

}  // namespace chunkwise::internal::tiff
