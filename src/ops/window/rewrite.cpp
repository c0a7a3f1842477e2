// A reduction of long sliding windows becomes a rolling one, whose cost does not grow with them.
// This is how xarray's `rolling` arrives: element-wise work on the windows, and then a reduction.
// A sum of windows times weights, as from `einsum` or xarray's `weighted`, becomes a convolution.

#include <optional>
#include <vector>

#include "graph/elementwise.hpp"
#include "ops/window/windowed.hpp"
#include "plan/rewrites/rewriting.hpp"

namespace chunkwise::internal {

namespace {

/// Windows of up to so many elements are faster as a stencil.
constexpr std::int64_t kShortWindow = 8;
/// How many nodes below a reduction are searched. It bounds the recursion.
constexpr int kMaxVisits = 32;

/// The values of which a node is the windows. They keep the axis of the windows, with extent 1.
struct Unwindowed {
  NodePtr values;
  /// The axis along which the windows slide.
  int slides_along;
};

/// The node with extent 1 along `axis`, if it is plainly the same all along it.
NodePtr constant_along(const NodePtr& node, int axis) {
  if (!node || axis < 0 || node->shape()[axis] == 1) return node;
  const auto* selection = node->as<View>();
  if (selection == nullptr || selection->map.followers(axis) != 0) return nullptr;
  IndexMap map = selection->map;
  map.shape[axis] = 1;
  return view(node->inputs().front(), map);
}

// NOLINTBEGIN(misc-no-recursion)
class Unwinder {
 public:
  std::optional<Unwindowed> unwind(const NodePtr& node, int axis) {
    if (axis < 0 || node->shape()[axis] == 1 || ++visits_ > kMaxVisits) return {};
    if (node->as<View>() != nullptr) return through_view(*node, axis);
    if (node->as<Apply>() != nullptr) return through_apply(*node, axis);
    const auto* windows = node->as<SlidingWindow>();
    if (windows == nullptr || axis != node->rank() - 1) return {};
    return Unwindowed{with_new_axes(node->inputs().front(), axis), windows->axis};
  }

 private:
  /// The view must take whole windows, and ones that follow each other.
  std::optional<Unwindowed> through_view(const Node& node, int axis) {
    IndexMap map = node.as<View>()->map;
    const NodePtr& input = node.inputs().front();
    if (map.followers(axis) != 1) return {};
    const auto within = std::ranges::find(map.axes, axis, &AxisMap::follows);
    const auto source_axis = static_cast<int>(within - map.axes.begin());
    const std::int64_t length = input->shape()[source_axis];
    if (within->indices != Run{0, 1, length}) return {};
    const std::optional<Unwindowed> below = unwind(input, source_axis);
    if (!below) return {};
    AxisMap& starts = map.axes[below->slides_along];
    if (starts.follows == AxisMap::kFixed || map.followers(starts.follows) != 1) return {};
    const Run taken{starts.indices.runs().front().start, 1, starts.indices.size()};
    if (starts.indices != taken) return {};
    map.shape[axis] = 1;
    within->indices = Run{0, 1, 1};
    map.shape[starts.follows] += length - 1;
    starts.indices = Run{taken.start, 1, taken.count + length - 1};
    return Unwindowed{view(below->values, map), starts.follows};
  }

  /// Each input must be such windows too, or the same for all windows and all within one.
  std::optional<Unwindowed> through_apply(const Node& node, int axis) {
    const auto absent_axes = [&](const NodePtr& input) { return node.rank() - input->rank(); };
    std::vector<NodePtr> inputs;
    std::optional<int> slides_along;
    for (const NodePtr& input : node.inputs()) {
      const std::optional<Unwindowed> below = unwind(input, axis - absent_axes(input));
      inputs.push_back(below ? below->values : nullptr);
      if (!below) continue;
      const int own = below->slides_along + absent_axes(input);
      const bool is_broadcast = input->shape()[below->slides_along] != node.shape()[own];
      if (is_broadcast || slides_along.value_or(own) != own) return {};
      slides_along = own;
    }
    if (!slides_along) return {};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i]) continue;
      const NodePtr& input = node.inputs()[i];
      inputs[i] = constant_along(constant_along(input, axis - absent_axes(input)),
                                 *slides_along - absent_axes(input));
      if (!inputs[i]) return {};
    }
    return Unwindowed{apply_op(*node.as<Apply>(), node.dtype(), std::move(inputs)), *slides_along};
  }

  int visits_ = 0;
};
// NOLINTEND(misc-no-recursion)

/// The float type that holds these values, and the sums of `count` of them, as well as a fold does.
std::optional<DType> float_type_for(const Node& values, std::int64_t count) {
  if (values.dtype().is_float()) return values.dtype();
  const auto* apply = values.as<Apply>();
  const bool is_cast = apply != nullptr && apply->op == Op::Cast && values.dtype() == int64;
  const DType dtype = is_cast ? values.inputs().front()->dtype() : values.dtype();
  if (count > 1 << 20) return {};
  if (dtype.is_bool()) return float32;
  return dtype.is_integer() && dtype.itemsize() <= 4 ? std::optional(float64) : std::nullopt;
}

/// A window that must be whole gives NaN for any NaN, as the folds that do not skip it.
std::optional<WindowRule> rule_for(const Reduce& reduce, const Coords& window, DType dtype) {
  using enum WindowStatistic;
  const std::int64_t whole = product(window);
  const bool is_mean = dtype.is_float() && reduce.parameter == static_cast<double>(whole);
  // Narrow integers wrap.
  const bool is_sum = dtype.is_float() ? reduce.parameter == 1 : dtype == int64;
  if (reduce.fold == Fold::Sum && (is_mean || is_sum))
    return WindowRule{is_mean ? Mean : Sum, window, whole};
  if (reduce.fold == Fold::Min) return WindowRule{Min, window, whole};
  if (reduce.fold == Fold::Max) return WindowRule{Max, window, whole};
  if (reduce.fold == Fold::NanMin) return WindowRule{Min, window};
  if (reduce.fold == Fold::NanMax) return WindowRule{Max, window};
  if (reduce.fold == Fold::Variance && reduce.parameter < static_cast<double>(whole))
    return WindowRule{Variance, window, whole, reduce.parameter};
  if (reduce.fold == Fold::NanVariance) return WindowRule{Variance, window, 1, reduce.parameter};
  return {};
}

/// What is left of windows once all axes that a reduction folds are unwound.
struct Boxes {
  NodePtr values;
  /// The extent of a window along each axis.
  Coords window;
  /// For each axis along which the windows slide, the axis that lay within them. Otherwise -1.
  std::vector<int> within;
};

std::optional<Boxes> boxes_of(const NodePtr& windows, const std::vector<bool>& reduced) {
  Boxes boxes{windows, Coords(windows->rank(), 1), std::vector(windows->rank(), -1)};
  for (int axis = windows->rank() - 1; axis >= 0; --axis) {
    const std::int64_t length = windows->shape()[axis];
    if (!reduced[axis] || length == 1) continue;
    const std::optional<Unwindowed> found = Unwinder().unwind(boxes.values, axis);
    if (!found || reduced[found->slides_along] || boxes.window[found->slides_along] != 1) return {};
    boxes.values = found->values;
    boxes.window[found->slides_along] = length;
    boxes.within[found->slides_along] = axis;
  }
  return boxes;
}

/// Null unless `node` sums a product of windows and of weights that are the same for all windows.
NodePtr convolved(const Node& node, const Reduce& reduce) {
  if (reduce.fold != Fold::Sum || !node.dtype().is_float()) return nullptr;
  const NodePtr& terms = node.inputs().front();
  const auto* apply = terms->as<Apply>();
  if (apply == nullptr || apply->op != Op::Multiply || !terms->dtype().is_float()) return nullptr;
  for (const std::size_t side : {0, 1}) {
    const NodePtr& windows = terms->inputs()[side];
    if (windows->shape() != terms->shape()) continue;
    NodePtr weights = terms->inputs()[1 - side];
    weights = with_new_axes(weights, 0, node.rank() - weights->rank());
    for (int axis = 0; axis < node.rank(); ++axis) {
      if (!reduce.axes[axis]) weights = constant_along(weights, axis);
    }
    const std::optional<Boxes> boxes = weights ? boxes_of(windows, reduce.axes) : std::nullopt;
    if (!boxes) continue;
    weights = view(weights, IndexMap::arrange(weights->shape(), boxes->within));
    const NodePtr sums = weighted_windows(boxes->values, broadcast(weights, boxes->window));
    return cast(reduce.parameter == 1 ? sums : call("divide", {sums, reduce.parameter}),
                node.dtype());
  }
  return nullptr;
}

NodePtr rolled(const NodePtr& node) {
  const auto* reduce = node->as<Reduce>();
  if (reduce == nullptr || reduce->labels || !node->dtype().is_real()) return node;
  const NodePtr& windows = node->inputs().front();
  const std::int64_t size = windows->size() / node->size();
  const bool is_variance = reduce->fold == Fold::Variance || reduce->fold == Fold::NanVariance;
  if (size <= (is_variance ? 1 : kShortWindow)) return node;
  const std::optional<Boxes> boxes = boxes_of(windows, reduce->axes);
  if (!boxes) {
    const NodePtr sums = convolved(*node, *reduce);
    return sums ? sums : node;
  }
  const std::optional<WindowRule> rule = rule_for(*reduce, boxes->window, node->dtype());
  const std::optional<DType> floats = float_type_for(*boxes->values, size);
  if (!rule || !floats) return node;
  const Coords no_edges(node->rank(), 0);
  const DType result = node->dtype().is_float() ? node->dtype() : *floats;
  return cast(windowed(cast(boxes->values, *floats), *rule, no_edges, no_edges, result),
              node->dtype());
}

const Rewrite kRewrite(rolled);

}  // namespace

}  // namespace chunkwise::internal
