#pragma once

#include <span>

#include "runtime/plan.hpp"

namespace chunkwise::internal {

// An input whose blocks cut across a pass's would have to be decoded many times, or held whole.
// Restaging adds a pass that copies what is needed of it into blocks that suit both sides, and
// points the formulas at the copy. The first two say whether they changed anything.

/// Restages inputs until the blocks that `tiling` needs at once fit the budget.
bool restage_to_fit(Plan& plan, std::span<Formula* const> formulas, const Tiling& tiling);

/// Restages each input whose blocks are larger than `bytes`.
bool restage_large_blocks(Plan& plan, std::span<Formula* const> formulas, std::int64_t bytes);

/// The shape of the boxes of a planned node that line up best with its inputs.
Coords natural_box(const Plan& plan, const NodePtr& node);

/// Compiles a planned node for evaluation in boxes of that shape, roughly in C order.
Expression compile_for_boxes(Plan& plan, const NodePtr& node, const Coords& box);

}  // namespace chunkwise::internal
