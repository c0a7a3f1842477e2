#pragma once

#include <optional>
#include <vector>

#include "plan/algorithm.hpp"

namespace chunkwise::internal {

/// The parts joined along `axis`. They have one type, and equal extents along all other axes.
NodePtr concatenate(const std::vector<NodePtr>& parts, int axis);

/// The same for parts that are planned already.
PlannedPtr joined(Plan& plan, const std::vector<PlannedPtr>& parts, int axis);

/// Empty unless `node` is a concatenation.
std::optional<int> concatenation_axis(const Node& node);

}  // namespace chunkwise::internal
