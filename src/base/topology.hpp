#pragma once

#include <cstdint>

namespace chunkwise::internal {

struct Topology {
  /// What affinity and cgroup limits leave to this process.
  int cpus = 1;
  std::int64_t memory_bytes = 0;
  /// One core's second-level cache.
  std::int64_t l2_bytes = 0;
};

/// Looked up once.
const Topology& topology();

}  // namespace chunkwise::internal
