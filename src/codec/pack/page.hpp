#pragma once

#include <array>
#include <cstddef>

#include "base/bytes.hpp"
#include "base/scratch.hpp"
#include "chunkwise/dtype.hpp"
#include "codec/pack/format.hpp"

namespace chunkwise::internal::pack {

/// The distances, in values and ascending, at which a value has neighbours worth trying.
struct Strides {
  static constexpr std::size_t kCapacity = 4;

  std::array<std::size_t, kCapacity> values{};
  std::size_t size = 0;
};

template <class Item>
bool is_aligned(ByteView values) {
  return reinterpret_cast<std::uintptr_t>(values.data()) % alignof(Item) == 0;
}

/// How far past the size of its values `encode_page` may write before it settles for a raw page.
inline constexpr std::size_t kEncodeSlack = 1024;

/// Returns the end of the page, which is at most one byte longer than `values`.
std::byte* encode_page(ByteView values, DType dtype, const Strides& strides, std::byte* to,
                       Scratch& scratch);

void decode_page(Reader& reader, MutableBytes values, std::size_t itemsize, Scratch& scratch);

}  // namespace chunkwise::internal::pack
