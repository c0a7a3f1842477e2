#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace chunkwise::internal {

/// Rows that lie `step` bytes apart.
template <class Byte>
struct RowsAt {
  Byte* first;
  std::int64_t step;
};

/// Where an element lies within its row of the destination, and of the source, in bytes.
struct Offsets {
  std::int64_t to;
  std::int64_t from;
};

/// Copies the same elements of each of `rows` rows. Neighbours whose sources lie near each other,
/// as in a flip or a short stride, move in vectors, so the bytes between sources may be read too.
void pick_columns(RowsAt<std::byte> to, RowsAt<const std::byte> from, std::int64_t rows,
                  std::span<const Offsets> elements, std::size_t itemsize);

}  // namespace chunkwise::internal
