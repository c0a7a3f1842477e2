#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "chunkwise/dtype.hpp"
#include "chunkwise/layout.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

// The pack codec on one block, for other Zarr implementations. Values are in C order.

std::vector<std::byte> pack_encode(std::span<const std::byte> values, const Shape& shape,
                                   DType dtype);

/// Fills all of `values`. Throws DataError if `encoded` is not a block of that shape and type.
void pack_decode(std::span<const std::byte> encoded, std::span<std::byte> values,
                 const Shape& shape, DType dtype);

}  // namespace chunkwise
#pragma GCC visibility pop
