#include "plan/shapes/walk.hpp"

#include <algorithm>
#include <array>

#include "plan/restaging.hpp"
#include "runtime/reading/read_ahead.hpp"

namespace chunkwise::internal {

namespace {

/// `choose_tiling(formulas)` is asked again if the inputs have to be rechunked.
template <class ChooseTiling>
Walk walk(Plan& plan, const std::vector<NodePtr>& nodes, ChooseTiling choose_tiling) {
  const Node& first = *nodes.front();
  FormulaBuilder builder(first.shape());
  for (const NodePtr& node : nodes) builder.add_output({.values = {builder.value_of(node)}});
  Formula formula = builder.finish();
  const std::array formulas{&formula};
  Tiling tiling = choose_tiling(formulas);
  if (restage_to_fit(plan, formulas, tiling)) tiling = choose_tiling(formulas);
  return {Expression(formula, cache_bytes(formulas, tiling)), tiling.cell,
          Traversal(first.shape(), tiling), byte_size(first.shape(), first.dtype())};
}

}  // namespace

Workload Walk::workload() const {
  Workload workload{.tasks = cells(),
                    .expressions = {&expression},
                    .affinity = traversal.cells_per_group(),
                    .bytes = bytes};
  workload.foresee = foresee_cells(workload, traversal);
  return workload;
}

std::optional<Box> Walk::enter(Worker& worker, std::int64_t number) const {
  if (number % traversal.cells_per_group() == 0) {
    expression.expect(worker, traversal.group(number / traversal.cells_per_group()));
  }
  return traversal.cell(number);
}

Walk walk_cells(Plan& plan, const std::vector<NodePtr>& nodes) {
  return walk(plan, nodes, [](const auto& formulas) { return follow_inputs(formulas); });
}

Walk walk_lanes(Plan& plan, const NodePtr& node, const std::vector<bool>& axes,
                std::int64_t lanes) {
  const Coords& shape = node->shape();
  return walk(plan, {node}, [&](const auto& formulas) {
    Coords group = follow_inputs(formulas, axes).group;
    for (int axis = 0; axis < shape.size(); ++axis)
      group[axis] = std::min(group[axis], shape[axis]);
    Coords cell = slab_of(lane_grid(group, axes), lanes);
    for (int axis = 0; axis < shape.size(); ++axis) {
      // Equal cells overshoot the group least.
      cell[axis] =
          axes[axis] ? shape[axis] : ceil_div(group[axis], ceil_div(group[axis], cell[axis]));
      group[axis] = round_up(group[axis], cell[axis]);
    }
    return Tiling{group, group, cell};
  });
}

Coords lane_grid(Coords shape, const std::vector<bool>& axes) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis]) shape[axis] = 1;
  }
  return shape;
}

Coords lane_strides(const Coords& shape, const std::vector<bool>& axes, std::int64_t between,
                    std::int64_t within) {
  Coords strides = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    std::int64_t& step = axes[axis] ? within : between;
    strides[axis] = step;
    step *= shape[axis];
  }
  return strides;
}

}  // namespace chunkwise::internal
