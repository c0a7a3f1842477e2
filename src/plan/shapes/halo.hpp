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
};

/// The result is computed on demand, in the pass that reads it.
PlannedPtr plan_halo(Plan& plan, const PlannedCall& call, const HaloLoop& loop);

}  // namespace chunkwise::internal
