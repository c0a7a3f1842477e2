#pragma once

#include <span>
#include <vector>

#include "runtime/cells.hpp"

namespace chunkwise::internal {

// The choice of the cells, chunks and groups in which a pass visits its shape.

/// A tiling that follows the blocks of the formulas' inputs. Where they leave the choice open,
/// cells reach across the `deep_axes` too, not only along the last.
Tiling follow_inputs(std::span<const Formula* const> formulas,
                     const std::vector<bool>& deep_axes = {});

/// A tiling with these cells and chunks, whose groups take in whole blocks of the inputs.
Tiling follow_output(std::span<const Formula* const> formulas, const Coords& chunk,
                     const Coords& cell);

/// For a target that takes its cells in any order: a box of cells in which the blocks of the large
/// inputs are used up soon, while they are still in the CPU's cache. It is `usual` if that will do.
Coords chunk_for_reuse(const Formula& formula, const Coords& usual, const Coords& cell);

/// An order of groups that comes back soon to the blocks of large broadcast inputs.
std::vector<int> order_for_reuse(std::span<const Formula* const> formulas,
                                 std::int64_t large_bytes);

/// About how many bytes of its input's blocks an access needs at once, to decode each only once.
std::int64_t working_bytes(const Access& access, const Tiling& tiling);
/// The same for all inputs of the formulas.
std::int64_t cache_bytes(std::span<const Formula* const> formulas, const Tiling& tiling);

}  // namespace chunkwise::internal
