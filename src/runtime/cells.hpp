#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/kernels/formula.hpp"

namespace chunkwise::internal {

/// The order in which a pass visits its shape: group by group, in each group chunk by chunk, and in
/// each chunk cell by cell. A box that does not divide the one around it is cut at that one's edge.
struct Tiling {
  Coords group;
  Coords chunk;
  Coords cell;
};

/// Numbers the cells of a tiling in the order of their visits.
class Traversal {
 public:
  /// `group_order` lists the axes along which groups follow each other, the fastest last.
  Traversal(const Coords& shape, const Tiling& tiling, std::vector<int> group_order = {});

  [[nodiscard]] std::int64_t groups() const { return groups_; }
  /// These three count the numbers that fall beyond an edge too.
  [[nodiscard]] std::int64_t cells() const { return groups_ * cells_per_group_; }
  [[nodiscard]] std::int64_t cells_per_group() const { return cells_per_group_; }
  [[nodiscard]] std::int64_t cells_per_chunk() const { return cells_per_chunk_; }

  [[nodiscard]] Box group(std::int64_t number) const;
  /// Empty for a number that falls beyond an edge.
  [[nodiscard]] std::optional<Box> cell(std::int64_t number) const;

 private:
  Coords shape_;
  Tiling tiling_;
  std::vector<int> group_order_;
  Coords ordered_groups_;
  Coords chunks_in_group_;
  Coords cells_in_chunk_;
  std::int64_t groups_;
  std::int64_t cells_per_chunk_;
  std::int64_t cells_per_group_;
};

/// How many elements a cell of `formula` should have to stay in the CPU's cache.
std::int64_t cell_elements(const Formula& formula);

/// A box of about `elements` that is contiguous in a C-ordered array of `shape`.
Coords slab_of(const Coords& shape, std::int64_t elements);

/// `box`, with extents of at least 1 and at most those of `shape`.
Coords clipped(Coords box, const Coords& shape);

/// Grows `region` until it holds `more` too. It may start without axes.
void widen(Region& region, const Region& more);

/// How many blocks an access spans along the axis `source` of its input, at most.
std::int64_t blocks_spanned(const Access& access, int source);

/// The grain that the axis `source` of the input gives to the axis that it follows. 0 if its blocks
/// may come back at any position.
std::int64_t grain_along(const Access& access, int source);

/// How many positions along each axis of an access share a block of its input. 0 where that does
/// not matter: along broadcast axes and scattered indices, and for plain memory.
Coords grain_of(const Access& access);

/// The most bytes of its input that an access touches, counted in whole blocks.
double spanned_bytes(const Access& access);

}  // namespace chunkwise::internal
