#include <algorithm>
#include <string_view>

#include "graph/elementwise.hpp"
#include "plan/rewrites/rewriting.hpp"

namespace chunkwise::internal {

namespace {

using Nodes = std::vector<NodePtr>;

/// A year of days still fits.
constexpr std::int64_t kMaxWindow = 400;
/// How many nodes below a reduction are searched. It bounds the recursion.
constexpr int kMaxVisits = 32;

/// Each position in the windows of a SlidingWindow node, as a view of its input. Empty if there are
/// fewer windows than positions, since the kernel would then grow more than it gains.
Nodes shifted_views(const Node& node) {
  const int axis = node.as<SlidingWindow>()->axis;
  const NodePtr& input = node.inputs().front();
  if (node.shape()[axis] < node.shape().back()) return {};
  Nodes views;
  for (std::int64_t shift = 0; shift < node.shape().back(); ++shift) {
    const NodePtr slice = view_along(input, axis, Run{shift, 1, node.shape()[axis]});
    views.push_back(with_new_axes(slice, input->rank()));
  }
  return views;
}

// NOLINTBEGIN(misc-no-recursion)
class Slicer {
 public:
  /// Each position along `axis`, with an extent of 1 there. Empty if no window lies along it.
  Nodes window_slices(const NodePtr& node, int axis) {
    if (axis < 0 || node->shape()[axis] == 1 || ++visits_ > kMaxVisits) return {};
    if (node->as<SlidingWindow>() != nullptr && axis == node->rank() - 1)
      return shifted_views(*node);
    if (node->as<View>() != nullptr) return through_view(*node, axis);
    return node->as<Apply>() != nullptr ? through_apply(*node, axis) : Nodes();
  }

 private:
  Nodes through_view(const Node& node, int axis) {
    IndexMap map = node.as<View>()->map;
    const NodePtr& input = node.inputs().front();
    if (map.followers(axis) != 1) return {};
    const auto source = std::ranges::find(map.axes, axis, &AxisMap::follows);
    const auto source_axis = static_cast<int>(source - map.axes.begin());
    if (source->indices != Run{0, 1, input->shape()[source_axis]}) return {};
    map.shape[axis] = 1;
    source->indices = Run{0, 1, 1};
    Nodes slices = window_slices(input, source_axis);
    for (NodePtr& slice : slices) slice = view(slice, map);
    return slices;
  }

  Nodes through_apply(const Node& node, int axis) {
    const auto axis_of = [&](const NodePtr& input) { return axis + input->rank() - node.rank(); };
    std::vector<Nodes> sliced;
    for (const NodePtr& input : node.inputs()) {
      sliced.push_back(window_slices(input, axis_of(input)));
    }
    if (std::ranges::all_of(sliced, &Nodes::empty)) return {};
    Nodes slices;
    for (std::int64_t position = 0; position < node.shape()[axis]; ++position) {
      Nodes inputs = node.inputs();
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const int own = axis_of(inputs[i]);
        if (!sliced[i].empty()) {
          inputs[i] = sliced[i][position];
        } else if (own >= 0 && inputs[i]->shape()[own] != 1) {
          inputs[i] = view_along(inputs[i], own, Run{position, 1, 1});
        }
      }
      slices.push_back(apply_op(*node.as<Apply>(), node.dtype(), std::move(inputs)));
    }
    return slices;
  }

  int visits_ = 0;
};
// NOLINTEND(misc-no-recursion)

/// Empty for a fold that is no function of two values.
std::string_view function_of(Fold fold) {
  if (fold == Fold::Sum) return "add";
  if (fold == Fold::Min) return "minimum";
  if (fold == Fold::Max) return "maximum";
  if (fold == Fold::NanMin) return "fmin";
  return fold == Fold::NanMax ? "fmax" : "";
}

/// What is folded into each result. Empty unless all reduced axes are those of windows.
Nodes terms_of(const NodePtr& input, const std::vector<bool>& axes) {
  Nodes terms{input};
  for (int axis = input->rank() - 1; axis >= 0; --axis) {
    if (!axes[axis] || input->shape()[axis] == 1) continue;
    Nodes finer;
    for (const NodePtr& term : terms) {
      const Nodes slices = Slicer().window_slices(term, axis);
      if (slices.empty()) return {};
      finer.insert(finer.end(), slices.begin(), slices.end());
    }
    terms = std::move(finer);
  }
  return terms;
}

}  // namespace

NodePtr unroll_windows(const NodePtr& node) {
  const auto* reduce = node->as<Reduce>();
  if (reduce == nullptr || reduce->labels) return node;
  const NodePtr& input = node->inputs().front();
  const std::string_view function = function_of(reduce->fold);
  if (function.empty() || !input->dtype().is_real() || input->size() / node->size() > kMaxWindow) {
    return node;
  }
  Nodes terms = terms_of(input, reduce->axes);
  if (terms.size() < 2) return node;

  const bool sums_floats = reduce->fold == Fold::Sum && input->dtype().is_float();
  if (sums_floats) {
    for (NodePtr& term : terms) term = cast(term, float64);
  }
  // In pairs, so that a sum is as accurate as NumPy's.
  for (std::size_t step = 1; step < terms.size(); step *= 2) {
    for (std::size_t i = 0; i + step < terms.size(); i += 2 * step) {
      terms[i] = call(function, {terms[i], terms[i + step]});
    }
  }
  const bool divides = sums_floats && reduce->parameter != 1;
  return cast(divides ? call("divide", {terms[0], reduce->parameter}) : terms[0], node->dtype());
}

}  // namespace chunkwise::internal
