#pragma once

#include <optional>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// Values with one axis, and as int64 how many elements each stands for. A value may recur.
struct Tally {
  NodePtr values;
  NodePtr counts;
};

/// Evaluates `flat`, which has one axis, and counts the equal elements of each block. Empty, soon,
/// if that leaves too many values to be worth it, or to hold.
std::optional<Tally> tally_blocks(const NodePtr& flat);

}  // namespace chunkwise::internal
