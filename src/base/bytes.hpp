#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace chunkwise::internal {

using ByteView = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;
using Bytes = std::vector<std::byte>;

inline constexpr std::size_t kCacheLine = 64;
inline constexpr std::int64_t kKiB = 1024;
inline constexpr std::int64_t kMiB = 1024 * kKiB;
inline constexpr std::int64_t kGiB = 1024 * kMiB;

}  // namespace chunkwise::internal
