#pragma once

#include <vector>

#include "format/tiff/image.hpp"

namespace chunkwise::internal::tiff {

/// The images of a file, with their attributes, reductions and masks; at least one.
std::vector<Image> read_images(const Location& location);

}  // namespace chunkwise::internal::tiff
