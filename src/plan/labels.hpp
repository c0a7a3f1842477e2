#pragma once

#include <vector>

#include "runtime/plan.hpp"

namespace chunkwise::internal {

/// The part of a reduction with labels that has the `wanted` ones. It reads only their positions.
NodePtr select_labels(const NodePtr& reduction, const Run& wanted);

/// A reduction with planned inputs, cut along its labels into parts whose states fit the budget.
/// One that has no labels, or few, stays whole.
std::vector<NodePtr> split_labels(const Plan& plan, const NodePtr& reduction);

/// The planned node of `reduction`, from the results of its parts.
NodePtr join_labels(Plan& plan, const Node& reduction, std::span<const InputPtr> results);

}  // namespace chunkwise::internal
