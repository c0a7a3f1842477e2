#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/strided.hpp"
#include "index/index_map.hpp"

namespace chunkwise::internal {

/// Consecutive positions along one axis of a selection that lie evenly spaced in one block.
/// A block's number, and an element's offset in it, are sums with one term from each axis.
struct Piece {
  std::int64_t position;  ///< From the start of the projected box.
  std::int64_t count;
  std::int64_t block;
  std::int64_t offset;  ///< In bytes, as is `stride`.
  std::int64_t stride;
};

/// How an array lies in blocks.
struct BlockGrid {
  BlockGrid(const Coords& shape, const Coords& block, const Coords& strides);

  Coords blocks;  ///< How many there are along each axis.
  Coords block_shape;
  Coords block_strides;  ///< What a step along each axis adds to a block's number.
  Coords element_strides;
};

/// Appends the pieces of `count` positions from `first` along `axis` of `map`, in order.
void project_axis(const IndexMap& map, int axis, std::int64_t first, std::int64_t count,
                  const BlockGrid& grid, std::vector<Piece>& pieces);

/// The blocks that a box of a selection touches, and what it takes from each. A stride that skips
/// a block leaves it out. Reusing one object avoids allocation.
class Projection {
 public:
  /// Starts at the first block. The box must not be empty.
  void project(const IndexMap& map, const Box& box, const BlockGrid& grid);

  /// Moves to the next block. After the last, returns false and starts over.
  bool next_block();
  [[nodiscard]] std::int64_t block() const;

  /// Whether the whole box is one strided view of one block, which `view` then gives.
  [[nodiscard]] bool is_one_view() const { return one_view_; }
  [[nodiscard]] Strided view(std::byte* block) const;

  /// Copy the current block's part of the box. Of repeated indices, the last is written last.
  void gather(const Strided& box, std::byte* block, std::size_t itemsize) const;
  void scatter(std::byte* block, const Strided& box, std::size_t itemsize) const;
  /// Writes wherever the `flags` are true, and touches no other byte. They are dense in the box's
  /// `shape`, and so are the `values`, unless there is one for all.
  void scatter_where(std::byte* block, std::byte* flags, const Coords& shape, ByteView values,
                     std::size_t itemsize) const;

 private:
  struct Axis {
    std::vector<Piece> pieces;  // sorted by block
    std::size_t begin = 0;      // the current block's pieces
    std::size_t end = 0;

    void start_at(std::size_t first);
  };

  /// Calls `copy` for each combination of pieces along the first `rank` axes.
  template <class Copy>
  void for_each_part(const Strided& box, std::byte* block, int rank, Copy copy) const;
  [[nodiscard]] bool has_short_pieces_in_rows() const;
  void gather_by_element(const Strided& box, std::byte* block, std::size_t itemsize) const;

  std::array<Axis, Coords::kCapacity> axes_;
  int rank_ = 0;
  std::int64_t fixed_block_ = 0;
  std::int64_t fixed_offset_ = 0;
  bool one_view_ = false;
};

}  // namespace chunkwise::internal
