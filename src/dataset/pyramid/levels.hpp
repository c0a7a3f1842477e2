#pragma once

#include <optional>
#include <vector>

#include "dataset/pyramid/axes.hpp"

namespace chunkwise::internal {

struct PyramidPlan {
  Multiscales multiscales;
  /// For each level but the last, by how much each axis of the next is shorter: 1 or 2.
  std::vector<Coords> factors;
};

/// Labels follow the image that they are `labels_of`, where the options leave that open. Throws
/// ValueError for options that do not fit the image.
PyramidPlan plan_pyramid(ImageAxes image, const PyramidOptions& options,
                         const std::optional<OmeImage>& labels_of);

}  // namespace chunkwise::internal
