#pragma once

#include <cstdint>

namespace chunkwise::internal {

struct Topology {
  /// What affinity, cgroups and resource limits leave to this process.
  int cpus = 1;
  std::int64_t memory_bytes = 0;
  /// What resource limits let it map, whether it uses that memory or not.
  std::int64_t mappable_bytes = INT64_MAX;
  /// One core's second-level cache.
  std::int64_t l2_bytes = 0;
};

/// Looked up once.
const Topology& topology();

}  // namespace chunkwise::internal
