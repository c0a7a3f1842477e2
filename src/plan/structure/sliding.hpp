#pragma once

#include "plan/algorithm.hpp"

namespace chunkwise::internal {

/// For a SlidingWindow node: the part of its input that the `needed` windows take, and the
/// algorithm that lays them out.
Algorithm::Narrowed narrow_windows(const Node& node, const Region& needed);

}  // namespace chunkwise::internal
