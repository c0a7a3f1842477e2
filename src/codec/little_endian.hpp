#pragma once

#include <bit>
#include <cstddef>
#include <cstring>

namespace chunkwise::internal {

static_assert(std::endian::native == std::endian::little, "chunkwise needs a little-endian CPU");

/// The number at an address of any alignment.
template <class T>
T load_little(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void store_little(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

}  // namespace chunkwise::internal
