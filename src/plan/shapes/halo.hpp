#pragma once

#include <functional>
#include <span>
#include <string>

#include "plan/algorithm.hpp"

namespace chunkwise::internal {

// The halo shape, for block functions and long windows. The operation supplies a loop over a box
// with its margin, and this fetches the margins. What lies beyond the edges is up to `pad`, before
// it. Stencils of a few shifts need none of this: `Read` fetches their margin for the kernel
// itself.

/// One block of the result, and the inputs around it.
struct HaloBox {
  Worker& worker;
  Box own;
  /// The shape of the inputs' values, which are dense: that of the block, plus the margin.
  Coords grown;
  /// The inputs, and then the loop's tables.
  std::span<const Strided> inputs;
};

struct HaloLoop {
  /// For `explain`, as a noun.
  std::string name;
  /// The result may have more axes than the inputs, in front, and its blocks are whole along those.
  Coords block_shape;
  /// By how much the inputs are longer than the result, along each of their axes.
  Coords margin;
  /// Writes the block. It may take as much memory again as its inputs and its result. Thread-safe.
  std::function<void(const HaloBox&, const Strided& out)> run;
  /// What it takes beyond that.
  std::int64_t scratch_bytes = 0;
  /// As in Computation.
  Coords group_shape = block_shape;
  /// Small arrays of which each block needs the whole.
  std::vector<Expression> tables{};
  /// As in Computation.
  bool is_costly = false;
};

/// The result is computed on demand, in the pass that reads it.
PlannedPtr plan_halo(Plan& plan, const PlannedCall& call, const HaloLoop& loop);

/// A whole number of `block`s, enough that the margin adds little to it, if the budget allows.
Coords cell_for_margin(const Coords& block, const Coords& margin, const Coords& shape,
                       std::size_t itemsize, std::int64_t budget);

/// The cells of a grid over `shape` that hold what is `needed`.
Region whole_cells(const Region& needed, const Coords& cell, const Coords& shape);

/// Lays the cells of an array, each with its margin, side by side. Each element of this view is
/// read once, which lets the block cache foresee when it is done with a block that several margins
/// touch.
IndexMap side_by_side(const Coords& shape, const Coords& cell, const Coords& margin);

/// For a reader that comes back to the input's blocks: the input, or an intermediate result of it
/// if those are costly to compute and might not wait in the cache.
PlannedPtr computed_once(Plan& plan, const PlannedPtr& input);

}  // namespace chunkwise::internal
