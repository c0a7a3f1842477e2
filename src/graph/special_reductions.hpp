#pragma once

#include "graph/reductions.hpp"

namespace chunkwise::internal {

// The reductions that kernels have for real numbers only, made of those. `name` is one of
// `fold_names()` and `kind` is its fold.

/// Variances, extremes and their positions.
NodePtr fold_complex(std::string_view name, Fold kind, const NodePtr& input,
                     const ReductionRequest& request);

/// Extremes and their positions, and sums and means of timedeltas. Throws TypeError for the rest.
NodePtr fold_times(std::string_view name, Fold kind, const NodePtr& input,
                   const ReductionRequest& request);

}  // namespace chunkwise::internal
