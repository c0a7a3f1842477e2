#pragma once

#include <memory>
#include <string>

#include "array/block_array.hpp"

namespace chunkwise::internal {

/// Begins an array for an intermediate result, in a nameless file in `temporary_root(folder)` that
/// vanishes with the array or the process. Written once; chunk = block.
std::unique_ptr<BlockWriter> create_spill(const Coords& shape, DType dtype,
                                          const Coords& block_shape, const std::string& folder);

bool is_spill(const BlockArray& array);

}  // namespace chunkwise::internal
