#pragma once

#include <vector>

#include "plan/planned.hpp"
#include "plan/tiling.hpp"
#include "runtime/plan.hpp"

namespace chunkwise::internal {

/// Planned values that an algorithm's own pass reads cell by cell, in an order that decodes each
/// block about once.
struct Walk {
  Expression expression;
  Coords cell;
  Traversal traversal;
  /// The size of the values.
  std::int64_t bytes;

  /// With one task for each cell.
  [[nodiscard]] Workload workload() const;
  /// The cell of that number, which is about to be evaluated. Empty beyond an edge.
  [[nodiscard]] std::optional<Box> enter(Worker& worker, std::int64_t number) const;
};

using ChooseTiling = std::function<Tiling(std::span<const Formula* const>)>;

/// The nodes have one shape, and are the expression's outputs. By default the cells fit the CPU's
/// cache. `choose_tiling` is asked again if the inputs have to be rechunked.
Walk walk_cells(
    Plan& plan, const std::vector<PlannedPtr>& nodes,
    const ChooseTiling& choose_tiling = [](auto formulas) { return follow_inputs(formulas); });

}  // namespace chunkwise::internal
