#pragma once

#include "chunkwise/cluster.hpp"
#include "cluster/passes/ranks.hpp"

namespace chunkwise::internal {

/// What one rank has for a shared call.
struct Resources {
  /// Its own, but for the memory budget. That and `block_bytes` shape the plan, and with it the
  /// order of additions, so they are the leader's.
  Config config;
  std::int64_t block_bytes = 0;
  /// What the passes keep to as they run: the least that any rank has.
  std::int64_t running_budget = 0;
};

/// Collective. Ranks on one machine divide the default threads and memory among them.
Resources agree_on_resources(Ranks& peers, const ClusterOptions& options);

}  // namespace chunkwise::internal
