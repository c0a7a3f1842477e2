#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"

#pragma GCC visibility push(default)
/// Filters, labels and measurements of images, with the results of `scipy.ndimage`. All are lazy,
/// unless they say otherwise. A list has one entry for all the chosen axes, or one for each.
namespace chunkwise::ndimage {

struct FilterOptions {
  /// By default the input's type. Integers are truncated, and wrap.
  std::optional<DType> output{};
  /// What lies beyond the edges: "reflect", "mirror", "nearest", "wrap", or "constant" for `cval`.
  std::vector<std::string> mode{"reflect"};
  double cval = 0;
  /// By how much the window is shifted towards the start of each axis.
  Shape origin{0};
  Axes axes{};
};

struct GaussianOptions {
  /// Of the derivative.
  Shape order{0};
  /// The window reaches so many standard deviations to each side, where no radius is given.
  double truncate = 4;
  std::vector<std::optional<std::int64_t>> radius{std::nullopt};
};

Array gaussian_filter(const Array& image, const std::vector<double>& sigma,
                      const FilterOptions& options = {}, const GaussianOptions& gaussian = {});
Array uniform_filter(const Array& image, const Shape& size, const FilterOptions& options = {});
Array sobel(const Array& image, int axis = -1, const FilterOptions& options = {});
Array laplace(const Array& image, const FilterOptions& options = {});
/// The weights have one axis for each chosen one, and are read at once.
Array correlate(const Array& image, const Array& weights, const FilterOptions& options = {});
Array convolve(const Array& image, const Array& weights, const FilterOptions& options = {});

/// The neighbours that count: a whole box of `size`, or where `flags` is true.
struct Footprint {
  Shape size{};
  std::optional<Array> flags{};
};

/// These give NaN where a neighbour is NaN. Of an even count, the median is the upper one.
Array median_filter(const Array& image, const Footprint& footprint,
                    const FilterOptions& options = {});
Array minimum_filter(const Array& image, const Footprint& footprint,
                     const FilterOptions& options = {});
Array maximum_filter(const Array& image, const Footprint& footprint,
                     const FilterOptions& options = {});

struct MorphologyOptions {
  /// By default an element and those that share a face with it.
  std::optional<Array> structure{};
  /// Below 1, it is repeated at once, until nothing changes.
  std::int64_t iterations = 1;
  /// Only where this is true may the image change.
  std::optional<Array> mask{};
  bool border_value = false;
  Shape origin{0};
  Axes axes{};
};

Array binary_erosion(const Array& image, const MorphologyOptions& options = {});
Array binary_dilation(const Array& image, const MorphologyOptions& options = {});
Array binary_opening(const Array& image, const MorphologyOptions& options = {});
Array binary_closing(const Array& image, const MorphologyOptions& options = {});

/// Bools with 3 along each axis: true within `connectivity` steps of the centre.
Array generate_binary_structure(int rank, int connectivity);

struct Labelled {
  Array labels;
  std::int64_t count;
};

/// Numbers the connected objects of what is not zero, from 1 and in the order of their first
/// elements. The image is evaluated at once. The labels are lazy, and hold a compressed mask of it.
Labelled label(const Array& image, const std::optional<Array>& structure = {},
               std::optional<DType> output = {});

/// Which elements are measured. Without `labels` all, without `index` all whose label is positive,
/// and otherwise those of each label in `index`, whose shape the result has.
struct Objects {
  std::optional<Array> labels{};
  std::optional<Array> index{};
};

Array sum_labels(const Array& image, const Objects& objects = {});
Array mean(const Array& image, const Objects& objects = {});
/// The result has one more axis, at its end, for the coordinates.
Array center_of_mass(const Array& image, const Objects& objects = {});

/// The box around each label from 1 to `max_label`, by default the greatest, or nothing for one
/// that is absent. The labels are read at once.
std::vector<std::optional<std::vector<Slice>>> find_objects(const Array& labels,
                                                            std::int64_t max_label = 0);

struct ResampleOptions {
  /// 0 for the nearest value, 1 to interpolate linearly.
  int order = 1;
  /// By default the input's type. Integers are rounded and clipped.
  std::optional<DType> output{};
  /// One of the filters' modes, "grid-constant" or "grid-wrap".
  std::string mode = "constant";
  double cval = 0;
};

/// With `grid_mode`, the outer edges of the first and last elements stay in place, not the centres.
Array zoom(const Array& image, const std::vector<double>& factors,
           const ResampleOptions& options = {}, bool grid_mode = false);

/// Position `p` of the result has the image's value at `matrix @ p + offset`. The matrix may be
/// only its diagonal, or hold the offset as a last column.
Array affine_transform(const Array& image, const Array& matrix,
                       const std::vector<double>& offset = {0},
                       const std::optional<Shape>& output_shape = {},
                       const ResampleOptions& options = {});

}  // namespace chunkwise::ndimage
#pragma GCC visibility pop
