#pragma once

#include <span>

#include "plan/formula_builder.hpp"
#include "plan/tiling.hpp"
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
Coords natural_box(const Plan& plan, const PlannedPtr& node);

/// Compiles a planned node for evaluation in boxes of that shape, roughly in C order, but
/// those within a `group` together.
Expression compile_for_boxes(Plan& plan, const PlannedPtr& node, const Coords& box,
                             const std::optional<Coords>& group = {});

/// The same for a reader that chooses its groups: widens `group` until it holds the boxes that
/// share blocks of the node's inputs.
Expression compile_for_groups(Plan& plan, const PlannedPtr& node, const Coords& box, Coords& group);

/// `compile_for_boxes` for each node that is not empty.
std::vector<Expression> compile_each(Plan& plan, std::span<const PlannedPtr> nodes,
                                     const Coords& box);
/// Compiles a planned node for its natural boxes. `box`, if given, receives their shape.
Expression compile(Plan& plan, const PlannedPtr& node, Coords* box = nullptr);

}  // namespace chunkwise::internal
