#pragma once

#include <cstddef>

#include "base/bytes.hpp"
#include "base/coords.hpp"
#include "chunkwise/scalar.hpp"

namespace chunkwise::internal {

/// Where the elements of a box lie in memory. Strides are in bytes, of any sign or zero.
struct Strided {
  std::byte* data = nullptr;
  Coords strides;

  /// The same elements from `position` on.
  [[nodiscard]] Strided at(const Coords& position) const {
    return {data + dot(position, strides), strides};
  }
};

/// Copies a box of `shape`. The two must not overlap.
void copy_strided(const Strided& to, const Strided& from, const Coords& shape,
                  std::size_t itemsize);

/// Sets each element of a box, or of a whole buffer, to `value`.
void fill_strided(const Strided& to, const Coords& shape, const Scalar& value);
void fill_bytes(MutableBytes to, const Scalar& value);

/// Sets what lies outside the corner `valid` of a C-ordered `block` of `shape` to `value`.
void fill_outside(std::byte* block, const Coords& shape, const Coords& valid, const Scalar& value);

/// Whether each element has exactly the bits of `value`.
bool holds_only(ByteView values, const Scalar& value);

}  // namespace chunkwise::internal
