#include "dataset/coordinates/meetings.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/packing.hpp"
#include "plan/algorithm.hpp"

namespace chunkwise::internal {

namespace {

/// Further ways along one axis, as in a stencil of stencils, are not followed.
constexpr std::size_t kMaxWays = 64;

using Ways = std::vector<Positions>;

/// Which positions of the operands a node's values come from.
struct Origins {
  /// For each axis of the node.
  std::vector<Ways> axes;
  Ways picked{};
};

void add_way(Ways& ways, const Positions& way) {
  if (ways.size() < kMaxWays && std::ranges::find(ways, way) == ways.end()) ways.push_back(way);
}

class Walk {
 public:
  explicit Walk(const Meeting& meet) : meet_(meet) {}

  void add_operand(const Node& node, std::size_t operand) {
    Origins& origins = origins_[&node];
    origins.axes.resize(node.rank());
    for (int axis = 0; axis < node.rank(); ++axis) {
      origins.axes[axis].push_back({operand, axis, Run{0, 1, node.shape()[axis]}});
    }
  }

  /// Its inputs must have been visited.
  void visit(const Node& node) {
    if (origins_.contains(&node)) return;
    Origins origins{std::vector<Ways>(node.rank())};
    if (const auto* selection = node.as<View>()) {
      select(of_input(node, 0), selection->map, origins);
    } else if (const auto* reduce = node.as<Reduce>()) {
      origins = of_input(node, 0);
      for (int axis = 0; axis < node.rank(); ++axis) {
        if (reduce->axes[axis]) origins.axes[axis].clear();
      }
    } else if (node.as<Apply>() != nullptr) {
      combine(node, origins);
    } else if (const auto* window = node.as<SlidingWindow>()) {
      // A window stands for its first position.
      const IndexMap first = IndexMap::along(node.inputs().front()->shape(), window->axis,
                                             Run{0, 1, node.shape()[window->axis]});
      select(of_input(node, 0), first, origins);
    } else if (const auto* algorithm = node.as<AlgorithmPtr>()) {
      follow_algorithm(node, **algorithm, origins);
    }
    origins_[&node] = std::move(origins);
  }

 private:
  [[nodiscard]] const Origins& of_input(const Node& node, std::size_t input) const {
    return origins_.at(node.inputs()[input].get());
  }

  static void select(const Origins& input, const IndexMap& map, Origins& origins) {
    origins.picked = input.picked;
    for (std::size_t axis = 0; axis < map.axes.size(); ++axis) {
      const AxisMap& source = map.axes[axis];
      for (const Positions& way : input.axes[axis]) {
        add_way(source.follows == AxisMap::kFixed ? origins.picked : origins.axes[source.follows],
                {way.operand, way.axis, way.indices.select(source.indices)});
      }
    }
  }

  void merge(Ways& ways, const Ways& others) const {
    for (const Positions& other : others) {
      for (const Positions& way : ways) {
        if (way.operand != other.operand) meet_(way, other);
      }
    }
    for (const Positions& other : others) add_way(ways, other);
  }

  /// Lines the inputs up by their last axes. An axis on which an input is shorter than the node is
  /// broadcast, joined or reduced, and so pairs nothing.
  void combine(const Node& node, Origins& origins, int rearranged_axis = -1) const {
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      const Node& input = *node.inputs()[i];
      for (int axis = 0; axis < input.rank(); ++axis) {
        const int own = axis + node.rank() - input.rank();
        if (own == rearranged_axis || node.shape()[own] != input.shape()[axis]) continue;
        merge(origins.axes[own], of_input(node, i).axes[axis]);
      }
      if (node.as<Apply>() != nullptr) merge(origins.picked, of_input(node, i).picked);
    }
  }

  void follow_algorithm(const Node& node, const Algorithm& algorithm, Origins& origins) const {
    const Recipe recipe = algorithm.recipe();
    Unpacker settings(recipe.settings);
    if (algorithm.keeps_positions()) {
      combine(node, origins);
    } else if (recipe.name == "sort" || recipe.name == "fourier") {
      combine(node, origins, settings.take<int>());
    } else if (recipe.name == "scatter") {
      const auto axes = settings.take<std::vector<bool>>();
      combine(node, origins);
      for (int axis = 0; axis < node.rank(); ++axis) {
        if (axes[axis]) origins.axes[axis].clear();
      }
    } else if (recipe.name == "product") {
      const int batch_rank = settings.take<int>();
      multiply(node, batch_rank, settings.take<int>(), origins);
    } else if (recipe.name == "reshape") {
      reshape(node, origins);
    }
  }

  /// Of left[batch, rows, depth] and right[batch, depth, columns].
  void multiply(const Node& node, int batch_rank, int depth_rank, Origins& origins) const {
    std::vector<Ways> left = of_input(node, 0).axes;
    const std::vector<Ways>& right = of_input(node, 1).axes;
    const std::size_t kept = left.size() - depth_rank;
    for (int axis = 0; axis < batch_rank; ++axis) merge(left[axis], right[axis]);
    for (int axis = 0; axis < depth_rank; ++axis)
      merge(left[kept + axis], right[batch_rank + axis]);
    left.resize(kept);
    left.insert(left.end(), right.begin() + batch_rank + depth_rank, right.end());
    origins.axes = std::move(left);
  }

  /// An axis stays whole if the same number of elements lies before it, and its extent is the same.
  void reshape(const Node& node, Origins& origins) const {
    const Coords& before = node.inputs().front()->shape();
    std::int64_t outer = 1;
    for (int axis = 0; axis < before.size(); outer *= before[axis++]) {
      std::int64_t own_outer = 1;
      for (int own = 0; own < node.rank(); own_outer *= node.shape()[own++]) {
        if (own_outer == outer && node.shape()[own] == before[axis] && before[axis] > 1) {
          origins.axes[own] = of_input(node, 0).axes[axis];
        }
      }
    }
  }

  const Meeting& meet_;
  std::unordered_map<const Node*, Origins> origins_;
};

}  // namespace

void for_each_meeting(const NodePtr& result, const std::vector<NodePtr>& operands,
                      const Meeting& meet) {
  Walk walk(meet);
  for (std::size_t i = 0; i < operands.size(); ++i) walk.add_operand(*operands[i], i);
  for (const NodePtr& node : Node::in_dependency_order({&result, 1})) walk.visit(*node);
}

}  // namespace chunkwise::internal
