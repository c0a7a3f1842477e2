#pragma once

#include <vector>

#include "plan/planned.hpp"
#include "runtime/plan.hpp"

namespace chunkwise::internal {

/// Planned values, and where they go.
struct PlannedStore {
  PlannedPtr node;
  TargetPtr target;
};

/// Adds the passes for `stores` and `reductions`.
/// Those that have a shape and an input in common share a pass where the budget allows. Returns the
/// result of each reduction.
std::vector<InputPtr> plan_sweeps(Plan& plan, const std::vector<PlannedStore>& stores,
                                  const std::vector<PlannedReduction>& reductions);

/// Adds the pass for one store, whose target has blocks. With one thread they arrive chunk by chunk
/// in C order, whatever the inputs' blocks are.
void plan_in_order(Plan& plan, const PlannedStore& store);

/// Adds a pass that evaluates `node` into an intermediate result, and returns the leaf of that.
PlannedPtr materialize(Plan& plan, const PlannedPtr& node,
                       const std::optional<Coords>& block_shape = {});

}  // namespace chunkwise::internal
