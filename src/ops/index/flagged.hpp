#pragma once

#include <cstddef>
#include <cstdint>

namespace chunkwise::internal {

/// Copies the first `count` values whose flag is 1. There must be that many; other flags are 0.
void keep_flagged(std::byte* to, const std::byte* values, const std::byte* flags,
                  std::int64_t count, std::size_t itemsize);

}  // namespace chunkwise::internal
