#pragma once

// What every rank works out by itself: how an array is cut, which server has which chunk, and in
// which pieces a chunk travels.

#include <cstdint>
#include <optional>
#include <vector>

#include "array/block_array.hpp"
#include "cluster/collective/exchange/decomposition.hpp"
#include "cluster/collective/roles.hpp"

namespace chunkwise::internal::inline collective {

/// Completes `layout` so that, where it can be, a block lies within one rank and a chunk within
/// one or over whole ones. Throws ValueError.
ArrayGeometry aligned_geometry(const Decomposition& part, DType dtype, const Layout& layout,
                               int servers);

/// One array of a transfer, without the axis of steps that it may have in storage.
struct ArrayCut {
  DecompositionPtr part;
  Coords chunk_shape;
  Coords block_shape;
  std::size_t itemsize = 0;

  [[nodiscard]] Coords chunk_grid() const { return grid_shape(part->shape(), chunk_shape); }
  /// The elements of a box of blocks that lie inside the array.
  [[nodiscard]] Box elements(const Box& blocks) const;
};

struct DealtChunk {
  std::size_t array = 0;
  std::int64_t number = 0;

  auto operator<=>(const DealtChunk&) const = default;
};

/// The chunks of each server, in order. No server has two more than another; within that, a chunk
/// goes to the server nearest to the rank that holds its first element.
std::vector<std::vector<DealtChunk>> deal_chunks(const std::vector<ArrayCut>& arrays,
                                                 const Roles& roles);

/// Consecutive blocks of one chunk.
struct Piece {
  std::size_t array = 0;
  Coords chunk;
  /// A box of the array's grid of blocks.
  Box blocks;
  bool ends_chunk = false;
};

/// Goes through chunks front to back, in pieces of at most `piece_bytes` or of one block.
class PieceWalk {
 public:
  PieceWalk(const std::vector<ArrayCut>& arrays, std::vector<DealtChunk> chunks,
            std::int64_t piece_bytes);

  /// Empty after the last.
  [[nodiscard]] const std::optional<Piece>& current() const { return current_; }
  void next();

 private:
  const std::vector<ArrayCut>* arrays_;
  std::vector<DealtChunk> chunks_;
  std::int64_t piece_bytes_;
  std::size_t chunk_ = 0;
  std::int64_t piece_ = 0;
  std::optional<Piece> current_;
};

/// How one rank spends its memory budget.
struct BufferBudget {
  BufferBudget(std::int64_t memory, bool dedicated_server);

  /// How many pieces a server asks for ahead of the one that it writes.
  static constexpr std::size_t kWindow = 4;

  /// For messages, pieces and what waits for the disk, together.
  std::int64_t total;
  std::int64_t piece;
  /// A rank makes no more messages while this much is unsent.
  std::int64_t unsent;
};

}  // namespace chunkwise::internal::inline collective
