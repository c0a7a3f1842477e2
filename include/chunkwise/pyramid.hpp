#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "chunkwise/storage.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

/// Values by the names of axes, or a list. That has one value for each axis of the image, one for
/// each axis of space, or one for all axes of space.
template <class T>
using PerAxis = std::variant<std::vector<T>, std::map<std::string, T>>;

struct PyramidOptions {
  /// How many there are, with the image itself. By default, until no axis is longer than 256.
  std::optional<int> levels{};
  /// The size of a pixel, and its units. By default, what the attributes `pixel_size` and
  /// `pixel_units` say.
  PerAxis<double> scale{};
  PerAxis<std::string> units{};
  /// Whether the values number objects. Each level then takes the mode, and not the mean.
  bool labels = false;
  /// The axes to halve, such as "yx". By default, all of z, y and x whose pixels are less than
  /// twice as long as the shortest.
  std::string downsample{};
};

/// Saves `image` and ever smaller copies of it as OME-Zarr: 0.5, or 0.4 in the format "zarr2". The
/// image is read once. Its axes are put in the order t, c, z, y, x, by their names or by
/// `saving.dims`.
///
/// Labels that are saved as "labels/NAME" in an OME-Zarr image are listed there, and take its
/// levels and its pixel size. Throws ValueError for bad options, and TypeError for values with no
/// mean.
Group save_pyramid(const Array& image, const std::string& path, const PyramidOptions& options = {},
                   const SaveOptions& saving = {});

}  // namespace chunkwise
#pragma GCC visibility pop
