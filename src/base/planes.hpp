#pragma once

#include <cstddef>
#include <cstdint>

namespace chunkwise::internal {

// SIMD moves of 2-D planes. Strides are in bytes.

/// How far apart the rows of a plane are, and how far it is to the plane that is copied next.
struct RowSteps {
  std::int64_t row;
  std::int64_t next_plane;
};

void copy_rows(std::byte* to, RowSteps to_steps, const std::byte* from, RowSteps from_steps,
               std::int64_t rows, std::size_t row_bytes);

/// Sets `to[r][c]` to `from[c][r]`. The rows of both are dense.
void transpose_plane(std::byte* to, std::int64_t to_stride, const std::byte* from,
                     std::int64_t from_stride, std::int64_t rows, std::int64_t columns,
                     std::size_t itemsize);

}  // namespace chunkwise::internal
