#include "dataset/pyramid/levels.hpp"

#include <algorithm>
#include <limits>

#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

/// A viewer shows a level of this size from one tile.
constexpr std::int64_t kTopExtent = 256;

/// For each axis of space, the same axis of `other`. Empty unless it has them all, at one length.
std::optional<std::map<int, int>> same_space(const ImageAxes& image, const OmeImage& other) {
  std::map<int, int> places;
  int place = other.shape.size();
  for (int axis = image.shape.size() - 1; axis >= 0 && image.axes[axis].is_space(); --axis) {
    if (--place < 0 || other.shape[place] != image.shape[axis]) return std::nullopt;
    const std::string& type = other.multiscales.axes[place].type;
    if (type == "time" || type == "channel") return std::nullopt;
    places[axis] = place;
  }
  return places;
}

/// The axes that may be halved and are longer than 1.
std::vector<int> axes_to_halve(const ImageAxes& image, const Coords& shape,
                               const std::string& downsample) {
  std::vector<int> axes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool is_wanted =
        downsample.empty() || downsample.find(image.axes[axis].name) != std::string::npos;
    if (image.axes[axis].is_space() && is_wanted && shape[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

/// An axis with long pixels, as z mostly has, waits until those of the others have caught up.
void keep_finest(std::vector<int>& axes, const ImageAxes& image, const OmeLevel& level) {
  double finest = std::numeric_limits<double>::infinity();
  for (const int axis : axes) {
    if (image.sizes[axis] == 0 || image.axes[axis].unit != image.axes[axes.front()].unit) return;
    finest = std::min(finest, level.scale[axis]);
  }
  std::erase_if(axes, [&](int axis) { return level.scale[axis] > 1.999 * finest; });
}

void add_level(PyramidPlan& plan, const std::vector<int>& halved) {
  OmeLevel level = plan.multiscales.levels.back();
  Coords& factors = plan.factors.emplace_back(static_cast<int>(level.scale.size()), 1);
  for (const int axis : halved) {
    factors[axis] = 2;
    // A pixel's position is that of its centre, which lies between those that it is made of.
    level.translation[axis] += level.scale[axis] / 2;
    level.scale[axis] *= 2;
  }
  plan.multiscales.levels.push_back(std::move(level));
}

PyramidPlan first_level(const ImageAxes& image) {
  OmeLevel level{image.sizes, std::vector<double>(image.sizes.size())};
  std::ranges::replace(level.scale, 0.0, 1.0);
  return {{image.axes, {level}}, {}};
}

PyramidPlan plan_like(ImageAxes image, const Multiscales& other, const std::map<int, int>& places) {
  for (const auto& [axis, place] : places) {
    image.sizes[axis] = other.levels.front().scale[place];
    image.axes[axis].unit = other.axes[place].unit;
  }
  if (image.axes.front().type == "time" && other.axes.front().type == "time") {
    image.sizes.front() = other.levels.front().scale.front();
    image.axes.front().unit = other.axes.front().unit;
  }
  PyramidPlan plan = first_level(image);
  for (const auto& [axis, place] : places) {
    plan.multiscales.levels.front().translation[axis] = other.levels.front().translation[place];
  }
  for (const OmeLevel& level : std::span(other.levels).subspan(1)) {
    std::vector<int> halved;
    for (const auto& [axis, place] : places) {
      if (level.scale[place] > 1.4 * plan.multiscales.levels.back().scale[axis])
        halved.push_back(axis);
    }
    add_level(plan, halved);
  }
  return plan;
}

}  // namespace

PyramidPlan plan_pyramid(ImageAxes image, const PyramidOptions& options,
                         const std::optional<OmeImage>& labels_of) {
  if (options.downsample.find_first_not_of("zyx") != std::string::npos) {
    fail<ValueError>(R"(downsample must name some of the axes "zyx", not "{}")",
                     options.downsample);
  }
  if (options.levels && *options.levels < 1) {
    fail<ValueError>("levels must be at least 1, not {}", *options.levels);
  }
  // 0 stands for as many as it takes.
  const std::int64_t levels =
      labels_of ? std::ssize(labels_of->multiscales.levels) : options.levels.value_or(0);
  if (options.levels && *options.levels != levels) {
    fail<ValueError>("OME-Zarr gives labels as many levels as their image, which has {}", levels);
  }
  PyramidPlan plan = first_level(image);
  const bool has_scale =
      std::visit([](const auto& given) { return !given.empty(); }, options.scale);
  if (labels_of && !has_scale) {
    const std::optional<std::map<int, int>> places = same_space(image, *labels_of);
    if (!places) {
      fail<ValueError>("labels of the shape {} need a scale to lie on an image of the shape {}",
                       to_string(image.shape), to_string(labels_of->shape));
    }
    plan = plan_like(image, labels_of->multiscales, *places);
    if (options.downsample.empty()) return plan;
    plan.multiscales.levels.resize(1);
    plan.factors.clear();
    image.axes = plan.multiscales.axes;
    image.sizes = plan.multiscales.levels.front().scale;
  }

  for (Coords shape = image.shape;; shape = grid_shape(shape, plan.factors.back())) {
    std::vector<int> axes = axes_to_halve(image, shape, options.downsample);
    const auto count = std::ssize(plan.multiscales.levels);
    const bool is_small =
        std::ranges::all_of(axes, [&](int axis) { return shape[axis] <= kTopExtent; });
    if (levels != 0 ? count == levels : is_small) return plan;
    if (axes.empty()) {
      fail<ValueError>("an image of the shape {} has at most {} levels", to_string(image.shape),
                       count);
    }
    if (options.downsample.empty()) keep_finest(axes, image, plan.multiscales.levels.back());
    add_level(plan, axes);
  }
}

}  // namespace chunkwise::internal
