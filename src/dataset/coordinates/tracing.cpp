#include "dataset/coordinates/tracing.hpp"

#include <algorithm>
#include <unordered_map>

namespace chunkwise::internal {

namespace {

/// Beyond this, as in a stencil of stencils, only what all ways have in common is kept.
constexpr std::size_t kMaxWays = 64;

Trace through_view(const IndexMap& map, const Trace& outer) {
  Trace inner;
  for (const AxisMap& axis : map.axes) {
    if (axis.follows == AxisMap::kFixed) {
      inner.emplace_back(axis);
    } else if (const std::optional<AxisMap>& known = outer[axis.follows]) {
      inner.emplace_back(AxisMap{known->follows, axis.indices.select(known->indices)});
    } else {
      inner.emplace_back();
    }
  }
  return inner;
}

Trace trace_input(const Node& node, const Node& input, const Trace& outer) {
  if (const auto* selection = node.as<View>()) return through_view(selection->map, outer);
  if (node.as<Apply>() != nullptr) {
    return through_view(IndexMap::broadcast(input.shape(), node.shape()), outer);
  }
  if (const auto* window = node.as<SlidingWindow>()) {
    Trace inner(outer.begin(), outer.end() - 1);
    inner[window->axis].reset();
    return inner;
  }
  const auto* reduce = node.as<Reduce>();
  Trace inner(input.rank());
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int own = axis + node.rank() - input.rank();
    if (own < 0 || node.shape()[own] != input.shape()[axis]) continue;
    if (reduce == nullptr || !reduce->axes[axis]) inner[axis] = outer[own];
  }
  return inner;
}

void add_way(std::vector<Trace>& ways, Trace trace) {
  if (std::ranges::find(ways, trace) != ways.end()) return;
  if (ways.size() < kMaxWays) {
    ways.push_back(std::move(trace));
    return;
  }
  for (Trace& way : ways) {
    for (std::size_t axis = 0; axis < way.size(); ++axis) {
      if (way[axis] != trace[axis]) way[axis].reset();
    }
  }
}

}  // namespace

std::vector<Trace> traces_of(const NodePtr& result, const NodePtr& operand) {
  const std::vector<AxisMap> whole = IndexMap::identity(result->shape()).axes;
  std::unordered_map<const Node*, std::vector<Trace>> ways;
  ways[result.get()].emplace_back(whole.begin(), whole.end());
  const std::vector<NodePtr> order = Node::in_dependency_order({&result, 1});
  for (auto node = order.rbegin(); node != order.rend() && *node != operand; ++node) {
    for (const Trace& trace : ways[node->get()]) {
      for (const NodePtr& input : (*node)->inputs()) {
        add_way(ways[input.get()], trace_input(**node, *input, trace));
      }
    }
  }
  return ways[operand.get()];
}

}  // namespace chunkwise::internal
