#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

struct SortRule {
  /// What the result holds, in the order of the sorted keys. The numbers are serialised.
  enum class Gives : std::uint8_t {
    Keys,
    /// The place along the axis that each key came from.
    Positions,
    /// The elements of a second input, of int64 and the same shape.
    Companions,
  };

  int axis = 0;
  bool descending = false;
  Gives gives = Gives::Keys;
};

/// A stable sort of each lane of the first input, of any type and any length.
NodePtr sorted(const std::vector<NodePtr>& inputs, const SortRule& rule);

}  // namespace chunkwise::internal
