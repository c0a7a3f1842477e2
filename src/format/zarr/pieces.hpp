#pragma once

#include <vector>

#include "codec/codec.hpp"
#include "index/index_map.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

// Of a large block, such as all the levels of a reanalysis, only the pieces that hold a selection
// are read and decoded. `part` counts from the block's corner.

/// The bytes at the start of an encoded block in which its pieces are looked up.
inline constexpr std::size_t kPieceTableBytes = 64 * kKiB;

bool may_be_read_in_pieces(const Codec& codec, const BlockLayout& layout);
/// Whether `part` is likely to leave out most of the block's pieces.
bool leaves_out_most(const BlockLayout& layout, const Region& part);

/// The pieces that hold `part`, of the block that is the `size` bytes at `offset` in `file`. Their
/// offsets are in the file. Empty if the block must be decoded whole.
std::vector<EncodedPiece> pieces_holding(const Codec& codec, const BlockLayout& layout,
                                         const Region& part, const Value& file,
                                         std::uint64_t offset, std::size_t size);

/// Fills the piece's bytes of `block`, and leaves the others.
void decode_piece(const Codec& codec, DType dtype, const EncodedPiece& piece, const Value& file,
                  MutableBytes block, Scratch& scratch);

}  // namespace chunkwise::internal
