// Filters that pick a neighbour by its rank, and the morphology of masks, which is their extremes.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/image/arguments.hpp"
#include "ops/image/windows.hpp"

namespace chunkwise::ndimage {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

enum class Pick : std::uint8_t { Least, Median, Greatest };

FilterStep picking(Pick pick, FilterStep step) {
  const std::int64_t count = std::ssize(step.neighbours);
  if (pick != Pick::Least) step.rank = pick == Pick::Median ? count / 2 : count - 1;
  return step;
}

/// The least and the greatest float64 that the type holds.
std::pair<double, double> range_of(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) -> std::pair<double, double> {
    using Limits = std::numeric_limits<T>;
    if (Limits::has_infinity) return {-HUGE_VAL, HUGE_VAL};
    const auto most = static_cast<double>(Limits::max());
    return {static_cast<double>(Limits::lowest()), sizeof(T) == 8 ? std::nextafter(most, 0) : most};
  });
}

Array by_rank(Pick pick, const Array& image, const Footprint& footprint,
              const FilterOptions& options) {
  const Windows windows(image, options);
  const std::vector<int>& axes = windows.axes();
  if (!footprint.flags && footprint.size.empty() && !axes.empty()) {
    throw TypeError("a size or a footprint is needed");
  }
  Shape sizes;
  if (footprint.flags) {
    const FilterStep step = windows.in_footprint(*footprint.flags);
    if (step.neighbours.empty()) throw ValueError("the footprint is false everywhere");
    if (pick == Pick::Median || std::ssize(step.neighbours) < product(step.window)) {
      return windows.apply({picking(pick, step)});
    }
    sizes = footprint.flags->shape();
  } else {
    sizes = one_for_each(footprint.size, axes.size(), "size");
  }
  if (pick == Pick::Median) {
    FilterStep step = windows.in_box(sizes);
    step.neighbours.resize(product(step.window));
    std::iota(step.neighbours.begin(), step.neighbours.end(), 0);
    return windows.apply({picking(pick, step)});
  }
  // The extreme of a box is that of its lines' extremes.
  std::vector<FilterStep> steps;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (sizes[i] > 1) steps.push_back(picking(pick, windows.along(axes[i], sizes[i])));
  }
  // Along lines, SciPy compares `cval` as it is, even if the image's type cannot hold it.
  FilterOptions typed = options;
  typed.output = output_type(image, options.output);
  const auto [least, most] = range_of(image.dtype());
  typed.cval = pick == Pick::Least ? std::min(options.cval, most) : std::max(options.cval, least);
  const bool fits = typed.cval >= least && typed.cval <= most &&
                    (typed.output == image.dtype() || typed.cval == 0);
  return Windows(fits ? image : image.astype(float64), typed).apply(steps);
}

/// Erodes with the least neighbour and dilates with the greatest, by each of `picks` in turn.
Array reshaped_mask(const Array& image, const std::vector<Pick>& picks,
                    const MorphologyOptions& options) {
  // The margins of steps that share a cell add up.
  constexpr std::int64_t kStepsTogether = 6;
  // Each costs a level of the graph, and a pass if there is a mask.
  constexpr std::int64_t kMostIterations = 10000;
  if (options.iterations > kMostIterations) {
    fail<ValueError>("{} iterations are past the limit of {}", options.iterations, kMostIterations);
  }
  if (options.mask && options.mask->shape() != image.shape()) {
    fail<ValueError>("a mask of shape {} does not fit an image of shape {}",
                     to_string(Coords(options.mask->shape())), to_string(Coords(image.shape())));
  }
  output_type(image, {});
  const FilterOptions edges{
      bool_, {"constant"}, options.border_value ? 1.0 : 0.0, options.origin, options.axes};
  const Windows first(image, edges);
  const FilterStep structure = first.in_footprint(
      options.structure ? *options.structure
                        : generate_binary_structure(static_cast<int>(first.axes().size()), 1));

  const Array original = image.astype(bool_);
  Array result = original;
  std::vector<FilterStep> waiting;
  const auto run_waiting = [&] {
    if (waiting.empty()) return;
    const Array changed = structure.neighbours.empty() ? full_like(result, waiting.back().rank == 0)
                                                       : Windows(result, edges).apply(waiting);
    result = options.mask ? where(options.mask->astype(bool_), changed, original) : changed;
    waiting.clear();
  };
  for (const Pick pick : picks) {
    const FilterStep step = picking(pick, pick == Pick::Least ? structure : reflected(structure));
    for (std::int64_t i = 0; i < options.iterations; ++i) {
      waiting.push_back(step);
      if (options.mask || std::ssize(waiting) == kStepsTogether) run_waiting();
    }
    for (bool changes = options.iterations < 1; changes;) {
      const Array before = result;
      waiting.push_back(step);
      run_waiting();
      result = result.compute();
      changes = any(result != before).item<bool>();
    }
  }
  run_waiting();
  return result;
}

}  // namespace

Array median_filter(const Array& image, const Footprint& footprint, const FilterOptions& options) {
  return by_rank(Pick::Median, image, footprint, options);
}

Array minimum_filter(const Array& image, const Footprint& footprint, const FilterOptions& options) {
  return by_rank(Pick::Least, image, footprint, options);
}

Array maximum_filter(const Array& image, const Footprint& footprint, const FilterOptions& options) {
  return by_rank(Pick::Greatest, image, footprint, options);
}

Array binary_erosion(const Array& image, const MorphologyOptions& options) {
  return reshaped_mask(image, {Pick::Least}, options);
}

Array binary_dilation(const Array& image, const MorphologyOptions& options) {
  return reshaped_mask(image, {Pick::Greatest}, options);
}

Array binary_opening(const Array& image, const MorphologyOptions& options) {
  return reshaped_mask(image, {Pick::Least, Pick::Greatest}, options);
}

Array binary_closing(const Array& image, const MorphologyOptions& options) {
  return reshaped_mask(image, {Pick::Greatest, Pick::Least}, options);
}

Array generate_binary_structure(int rank, int connectivity) {
  const Coords shape(std::max(rank, 0), 3);
  check_window(shape);
  std::vector<std::uint8_t> flags;
  Coords position(shape.size(), 0);
  do {
    const auto steps = shape.size() - std::ranges::count(position, 1);
    flags.push_back(steps <= std::max(connectivity, 1) ? 1 : 0);
  } while (advance(position, shape));
  return asarray(flags, shape.to_shape()).astype(bool_);
}

namespace {

using Output = std::optional<DType>;
using MaybeArray = std::optional<Array>;

template <Pick pick>
Definition of_axes(std::string_view name, std::string doc) {
  return {
      fmt::format(
          R"(ndimage.{}(input, size=None, footprint=None, output=None, mode="reflect", cval=0.0, origin=0, *, axes=None))",
          name),
      std::move(doc),
      [](const Array& image, const std::optional<Shape>& size, const MaybeArray& footprint,
         Output output, const Argument& mode, double cval, const Shape& origin, const Axes& axes) {
        return by_rank(pick, image, {size.value_or(Shape()), footprint},
                       {output, listed(mode, &Argument::text), cval, origin, axes});
      }};
}

template <Pick pick>
Definition of_one_axis(std::string_view name) {
  return {
      fmt::format(
          R"(ndimage.{}1d(input, size, axis=-1, output=None, mode="reflect", cval=0.0, origin=0))",
          name),
      fmt::format("Return `{}` along one axis.", name),
      [](const Array& image, std::int64_t size, int axis, Output output, const std::string& mode,
         double cval, std::int64_t origin) {
        check_window({size});
        return by_rank(pick, image, {{size}}, {output, {mode}, cval, {origin}, axis});
      }};
}

// As in SciPy, a dtype for `output` and `brute_force` change no result.

template <Array (*function)(const Array&, const MorphologyOptions&)>
Definition of_one_kind(std::string_view name, std::string doc) {
  return {fmt::format("ndimage.{}(input, structure=None, iterations=1, mask=None, output=None, "
                      "border_value=0, origin=0, brute_force=False, *, axes=None)",
                      name),
          std::move(doc),
          [](const Array& image, const MaybeArray& structure, std::int64_t iterations,
             const MaybeArray& mask, Output, double border, const Shape& origin, bool,
             const Axes& axes) {
            return function(image, {structure, iterations, mask, border != 0, origin, axes});
          }};
}

template <Array (*function)(const Array&, const MorphologyOptions&)>
Definition of_both_kinds(std::string_view name, std::string doc) {
  return {fmt::format("ndimage.{}(input, structure=None, iterations=1, output=None, origin=0, "
                      "mask=None, border_value=0, brute_force=False, *, axes=None)",
                      name),
          std::move(doc),
          [](const Array& image, const MaybeArray& structure, std::int64_t iterations, Output,
             const Shape& origin, const MaybeArray& mask, double border, bool, const Axes& axes) {
            return function(image, {structure, iterations, mask, border != 0, origin, axes});
          }};
}

std::vector<Definition> definitions() {
  return {
      of_axes<Pick::Median>("median_filter", "Return the median of each element's neighbours."),
      of_axes<Pick::Least>("minimum_filter", "Return the least of each element's neighbours."),
      of_axes<Pick::Greatest>("maximum_filter",
                              "Return the greatest of each element's neighbours."),
      of_one_axis<Pick::Least>("minimum_filter"),
      of_one_axis<Pick::Greatest>("maximum_filter"),
      of_one_kind<binary_erosion>("binary_erosion",
                                  "Keep the elements whose neighbours are all set."),
      of_one_kind<binary_dilation>("binary_dilation",
                                   "Set the neighbours of each element that is set."),
      of_both_kinds<binary_opening>("binary_opening",
                                    "Erode and then dilate, which removes specks."),
      of_both_kinds<binary_closing>("binary_closing",
                                    "Dilate and then erode, which fills small holes."),
      {"ndimage.generate_binary_structure(rank, connectivity)",
       "Return the neighbours within `connectivity` steps of a centre, as a `structure`.",
       generate_binary_structure},
  };
}

const Catalogued kCatalogued(kImageTopic, definitions);

}  // namespace

}  // namespace chunkwise::ndimage
