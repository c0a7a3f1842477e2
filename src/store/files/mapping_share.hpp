#pragma once

#include <cstdint>
#include <memory>

namespace chunkwise::internal {

/// The most that mapped files should take together: a quarter of what `ulimit` lets the process
/// map.
std::int64_t most_mapped_bytes();

/// Leave to keep a file of this size mapped, for as long as the result lives. Null if the files
/// that are mapped already leave no room, in bytes or in number. Thread-safe.
std::shared_ptr<void> take_mapping_share(std::int64_t bytes);

}  // namespace chunkwise::internal
