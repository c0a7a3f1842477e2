#include "plan/shapes/walk.hpp"

#include <algorithm>
#include <array>

#include "plan/restaging.hpp"
#include "runtime/reading/read_ahead.hpp"

namespace chunkwise::internal {

Workload Walk::workload() const {
  Workload workload{.tasks = traversal.cells(),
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

Walk walk_cells(Plan& plan, const std::vector<PlannedPtr>& nodes,
                const ChooseTiling& choose_tiling) {
  const Planned& first = *nodes.front();
  FormulaBuilder builder(first.shape());
  for (const PlannedPtr& node : nodes) builder.add_output({.values = {builder.value_of(node)}});
  Formula formula = builder.finish();
  const std::array formulas{&formula};
  Tiling tiling = choose_tiling(formulas);
  if (restage_to_fit(plan, formulas, tiling)) tiling = choose_tiling(formulas);
  return {Expression(formula, cache_bytes(formulas, tiling)), tiling.cell,
          Traversal(first.shape(), tiling), byte_size(first.shape(), first.dtype())};
}

}  // namespace chunkwise::internal
