#pragma once

#include <functional>
#include <memory>

#include "exec/plan.hpp"

namespace chunkwise::internal {

/// Writing values to a selection of an array. Where it repeats an element, the last value stays.
struct Assignment {
  /// From the shape of `values` to the array. It broadcasts nothing, and is not empty.
  IndexMap selection;
  NodePtr values;
};

/// Changes only the blocks that the assignment touches, and reads only those that it covers in
/// part. `writer` updates `old`; the caller commits it. `is_overwritten` tells the sources whose
/// values change as chunks are written.
void assign_blocks(const Config& config, const Assignment& assignment, const BlockArrayPtr& old,
                   BlockWriter& writer, const std::function<bool(const Source&)>& is_overwritten);

/// The values may depend on the memory that they replace.
void assign_memory(Config config, const Assignment& assignment, const Source& memory);

}  // namespace chunkwise::internal
