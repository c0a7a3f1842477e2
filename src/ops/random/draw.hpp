#pragma once

#include <vector>

#include "graph/node.hpp"
#include "ops/random/samplers.hpp"

namespace chunkwise::internal {

/// The values of `sampler`, which gives `dtype`. The parameters have the types that it takes, and
/// broadcast to `shape`.
NodePtr sampled(const Philox& bits, Sampler sampler, const Coords& shape, DType dtype,
                std::vector<NodePtr> parameters = {});

}  // namespace chunkwise::internal
