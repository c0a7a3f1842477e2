#pragma once

#include <string_view>

#include "graph/reductions.hpp"

namespace chunkwise::internal {

/// Any of `reduction_names`: a fold or a median. The reduced axes remain.
NodePtr reduced(std::string_view name, const NodePtr& input, const ReductionRequest& request);

}  // namespace chunkwise::internal
