#pragma once

#include <vector>

#include "plan/planned.hpp"
#include "runtime/plan.hpp"

namespace chunkwise::internal {

/// The part of a reduction with labels that has the `wanted` ones. It reads only their positions.
PlannedReduction select_labels(PlannedReduction reduction, const Run& wanted);

/// The reduction, cut along its labels into parts whose states fit the budget.
/// One that has no labels, or few, stays whole.
std::vector<PlannedReduction> split_labels(const Plan& plan, const PlannedReduction& reduction);

/// The values of a reduction, from the results of its parts.
PlannedPtr join_labels(Plan& plan, const Reduce& reduce, std::span<const InputPtr> results);

}  // namespace chunkwise::internal
