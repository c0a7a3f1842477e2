#include "ops/image/windows.hpp"

#include <algorithm>
#include <numeric>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "ops/image/arguments.hpp"

namespace chunkwise::internal {

namespace {

FilterStep with_window(const Coords& window, const Coords& origin) {
  check_window(window);
  FilterStep step{window, origin, {}};
  for (int axis = 0; axis < window.size(); ++axis) {
    const std::int64_t middle = window[axis] / 2;
    if (origin[axis] < -middle || origin[axis] >= window[axis] - middle) {
      fail<ValueError>("the origin {} lies outside a window of {}", origin[axis], window[axis]);
    }
    step.before[axis] += middle;
  }
  return step;
}

}  // namespace

Windows::Windows(const Array& image, const ndimage::FilterOptions& options)
    : image_(image),
      dtype_(output_type(image, options.output)),
      axes_(axis_list(options.axes, image.ndim())),
      origin_(image.ndim(), 0),
      modes_(image.ndim(), "nearest"),
      cval_(options.cval) {
  const Shape origins = one_for_each(options.origin, axes_.size(), "origin");
  const std::vector<std::string> modes = one_for_each(options.mode, axes_.size(), "mode");
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    origin_[axes_[i]] = origins[i];
    modes_[axes_[i]] = modes[i];
  }
}

FilterStep Windows::along(int axis, std::int64_t length) const {
  Coords window(image_.ndim(), 1);
  window[axis] = length;
  Coords origin(image_.ndim(), 0);
  origin[axis] = origin_[axis];
  FilterStep step = with_window(window, origin);
  step.neighbours.resize(length);
  std::iota(step.neighbours.begin(), step.neighbours.end(), 0);
  return step;
}

FilterStep Windows::in_box(const Shape& extents) const {
  if (extents.size() != axes_.size()) {
    fail<ValueError>("a window of shape {} does not suit the {} axes that are filtered",
                     to_string(Coords(extents)), axes_.size());
  }
  // As in SciPy, the window's axes keep the image's order, whatever that of `axes`.
  Coords window(image_.ndim(), 1);
  auto next = extents.begin();
  for (int axis = 0; axis < window.size(); ++axis) {
    if (std::ranges::count(axes_, axis) != 0) window[axis] = *next++;
  }
  // So do its origins, where all axes are chosen.
  Coords origin = origin_;
  for (int i = 0; std::ssize(axes_) == origin.size() && i < origin.size(); ++i) {
    origin[i] = origin_[axes_[i]];
  }
  return with_window(window, origin);
}

FilterStep Windows::in_footprint(const Array& flags) const {
  FilterStep step = in_box(flags.shape());
  const auto values = flags.astype(bool_).to_vector<std::uint8_t>();
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] != 0) step.neighbours.push_back(i);
  }
  return step;
}

Array Windows::apply(const std::vector<FilterStep>& steps) const {
  return make_array(filtered(node_of(image_), {steps, modes_, cval_}, dtype_), image_.dims());
}

FilterStep reflected(FilterStep step) {
  for (int axis = 0; axis < step.window.size(); ++axis) {
    step.before[axis] = step.window[axis] - 1 - step.before[axis];
  }
  for (std::int64_t& number : step.neighbours) number = product(step.window) - 1 - number;
  std::ranges::reverse(step.neighbours);
  std::ranges::reverse(step.weights);
  return step;
}

}  // namespace chunkwise::internal
