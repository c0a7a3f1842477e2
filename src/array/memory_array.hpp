#pragma once

#include <memory>
#include <string>

#include "array/block_array.hpp"
#include "array/layout_choice.hpp"

namespace chunkwise::internal {

/// Begins a compressed array in memory. Its versions share the blocks that they have in common.
std::unique_ptr<BlockWriter> create_in_memory(const ArrayGeometry& geometry,
                                              const CodecChoice& codec);

/// One that holds `value` throughout. Its blocks are encoded once, so it takes little time.
BlockArrayPtr filled_in_memory(const ArrayGeometry& geometry, const CodecChoice& codec,
                               const Scalar& value);

/// Whether `array` is one of those.
bool is_in_memory(const BlockArray& array);

}  // namespace chunkwise::internal
