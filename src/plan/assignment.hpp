#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "runtime/plan.hpp"

namespace chunkwise::internal {

/// Writing values to a selection of an array. Where it repeats an element, the last value stays.
struct Assignment {
  /// From the shape of `values` to the array. It is not empty.
  IndexMap selection;
  /// With a mask, this may be a constant without axes.
  NodePtr values;
  /// If it is set, nothing is written where it is false. It has the shape of the selection.
  NodePtr mask{};
  /// How many elements are written.
  std::int64_t count = product(selection.shape);

  /// Gives `values` and `mask` the shape of a new selection.
  void rearrange(const std::function<NodePtr(const NodePtr&)>& change) {
    if (!mask || values->rank() != 0) values = change(values);
    if (mask) mask = change(mask);
  }
};

/// How a source bears on the array that is being written.
enum class Alias : std::uint8_t {
  /// Its values stay as they are.
  None,
  /// It is that array, whose values change as chunks are written.
  Same,
  /// It may be any part of that array, in any order.
  Unknown
};

/// Changes only the blocks that the assignment touches, and reads only those that it covers in
/// part. `writer` updates `old`; the caller commits it. A mask needs a `PatchingWriter`.
void assign_blocks(const Config& config, const Assignment& assignment, const BlockArrayPtr& old,
                   BlockWriter& writer, const std::function<Alias(const Source&)>& alias_of);

/// The values may depend on the memory that they replace. With a mask, they must be a constant.
void assign_memory(Config config, const Assignment& assignment, const Source& memory);

}  // namespace chunkwise::internal
