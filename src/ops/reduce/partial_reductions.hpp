#pragma once

#include <optional>
#include <string_view>

#include "graph/reductions.hpp"

namespace chunkwise::internal {

/// `reduced` with NumPy's `where`, which may be null, and `initial`.
NodePtr reduced_partly(std::string_view name, const NodePtr& input, const ReductionRequest& request,
                       const NodePtr& where, const std::optional<Scalar>& initial);

}  // namespace chunkwise::internal
