#include "format/zarr/pieces.hpp"

#include <algorithm>

namespace chunkwise::internal {

namespace {

constexpr std::int64_t kUsualPiece = 256 * kKiB;

/// Whether an element of `part` lies from byte `begin` to byte `end` of an array that has the
/// axes from `axis` on.
// NOLINTNEXTLINE(misc-no-recursion)
bool has_element_in(const Region& part, const Coords& strides, int axis, std::int64_t begin,
                    std::int64_t end) {
  if (axis == strides.size()) return true;
  const std::int64_t stride = strides[axis];
  const Run reached = part[axis].positions_between(std::max<std::int64_t>(begin, 0) / stride,
                                                   ceil_div(end, stride));
  // If there is a third position, all of the second lies within the bytes.
  for (std::int64_t i = 0; i < std::min<std::int64_t>(reached.count, 2); ++i) {
    const std::int64_t offset = part[axis].at(reached.start + i) * stride;
    if (has_element_in(part, strides, axis + 1, begin - offset, end - offset)) return true;
  }
  return false;
}

}  // namespace

bool may_be_read_in_pieces(const Codec& codec, const BlockLayout& layout) {
  return layout.bytes() >= 4 * kUsualPiece && codec.has_pieces();
}

bool leaves_out_most(const BlockLayout& layout, const Region& part) {
  const auto bytes = static_cast<std::int64_t>(layout.bytes());
  const Coords strides = dense_strides(layout.shape, layout.dtype.itemsize());
  std::int64_t needed = 0;
  for (std::int64_t begin = 0; begin < bytes; begin += kUsualPiece) {
    if (has_element_in(part, strides, 0, begin, begin + kUsualPiece)) needed += kUsualPiece;
  }
  return needed <= bytes / 2;
}

std::vector<EncodedPiece> pieces_holding(const Codec& codec, const BlockLayout& layout,
                                         const Region& part, const Value& file,
                                         std::uint64_t offset, std::size_t size) {
  Bytes start(std::min(size, kPieceTableBytes));
  file.read(offset, start);
  std::vector<EncodedPiece> pieces = codec.pieces(layout, start, size);
  const Coords strides = dense_strides(layout.shape, layout.dtype.itemsize());
  std::erase_if(pieces, [&](const EncodedPiece& piece) {
    const auto begin = static_cast<std::int64_t>(piece.plain_offset);
    return !has_element_in(part, strides, 0, begin,
                           begin + static_cast<std::int64_t>(piece.plain_size));
  });
  for (EncodedPiece& piece : pieces) piece.offset += offset;
  return pieces;
}

void decode_piece(const Codec& codec, DType dtype, const EncodedPiece& piece, const Value& file,
                  MutableBytes block, Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const MutableBytes encoded = scratch.take(piece.prefix.size() + piece.size);
  std::ranges::copy(piece.prefix, encoded.begin());
  file.read(piece.offset, encoded.last(piece.size));
  const auto items = static_cast<std::int64_t>(piece.plain_size / dtype.itemsize());
  codec.decode({{items}, dtype}, encoded, block.subspan(piece.plain_offset, piece.plain_size),
               scratch);
}

}  // namespace chunkwise::internal
