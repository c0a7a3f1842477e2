#pragma once

#include <vector>

#include "chunkwise/pyramid.hpp"
#include "format/zarr/metadata/multiscales.hpp"

namespace chunkwise::internal {

/// How the axes of an image become those of OME-Zarr: some of t, c and z, and then y and x.
struct ImageAxes {
  /// The image's axes in that order. Channels and the samples of a pixel are both among them, and
  /// merge into c.
  std::vector<int> order;
  /// What the image then is.
  Coords shape;
  std::vector<OmeAxis> axes;
  /// For each of those, the size of a pixel. 0 where it is not known.
  std::vector<double> sizes;
};

/// `dims` stand for the image's own. Throws ValueError unless it has two to five axes, and the
/// options fit them.
ImageAxes image_axes(const Array& image, const Dims& dims, const PyramidOptions& options);

}  // namespace chunkwise::internal
