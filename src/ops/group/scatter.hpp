// Folds in which each element names its own group, so that labels may lie in any pattern.
#pragma once

#include <limits>
#include <vector>

#include "graph/node.hpp"
#include "ops/group/accumulators.hpp"

namespace chunkwise::internal {

/// Which group each element of an array belongs to.
struct Grouping {
  static constexpr std::int64_t kMostGroups = std::numeric_limits<std::int32_t>::max();

  /// True for each axis that is reduced. There is at least one, and none is empty.
  std::vector<bool> axes;
  std::int64_t count;
  /// int32, and -1 for an element that is left out. It has the array's extents along `axes`, and
  /// broadcasts along the others.
  NodePtr numbers;

  /// The same without the elements for which `flags` is true.
  [[nodiscard]] Grouping without(const NodePtr& flags) const;
};

/// The statistic of each group, in one read, with the groups in place of the reduced axes.
/// `operands` are the values and positions that the statistic takes, of one shape.
NodePtr scatter(const Grouping& grouping, Statistic statistic,
                const std::vector<NodePtr>& operands = {}, double correction = 0);

}  // namespace chunkwise::internal
