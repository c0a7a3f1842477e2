#pragma once

#include <optional>
#include <vector>

#include "plan/planned.hpp"
#include "runtime/plan.hpp"

namespace chunkwise::internal {

/// With this many elements across the labels' axis, a block is worth folding label by label.
inline constexpr std::int64_t kLargeMap = 8192;

/// The part of a reduction with labels that has the `wanted` ones. It reads only their positions.
PlannedReduction select_labels(PlannedReduction reduction, const Run& wanted);

/// How many labels each task is to fold, if the reduction goes label by label. That suits large
/// maps, whose lanes cannot be shared out among many workers, if the labels increase.
std::optional<std::int64_t> labels_per_task(const Plan& plan, const PlannedReduction& reduction);

/// The reduction in the order of its labels, if it can then go label by label. Otherwise it is cut
/// along its labels into parts whose states fit the budget, unless it has no labels or few.
std::vector<PlannedReduction> split_labels(const Plan& plan, const PlannedReduction& reduction);

/// The values of a reduction, from the results of its parts.
PlannedPtr join_labels(Plan& plan, const Reduce& reduce, std::span<const InputPtr> results);

}  // namespace chunkwise::internal
