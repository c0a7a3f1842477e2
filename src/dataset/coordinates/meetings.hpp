#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// Positions along one axis of one operand.
struct Positions {
  std::size_t operand;
  int axis;
  IndexList indices;

  friend bool operator==(const Positions&, const Positions&) = default;
};

/// Called with equally many positions of two operands, whose values an expression pairs in order.
/// The positions that integer indices have picked meet too, whatever their axes.
using Meeting = std::function<void(const Positions&, const Positions&)>;

/// Finds where `result` combines different operands: element by element, side by side in a
/// concatenation, or in a matrix product. An axis is not followed through what rearranges it.
void for_each_meeting(const NodePtr& result, const std::vector<NodePtr>& operands,
                      const Meeting& meet);

}  // namespace chunkwise::internal
