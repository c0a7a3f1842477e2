#include "store/files/mapping_share.hpp"

#include <atomic>

#include "base/threads/topology.hpp"

namespace chunkwise::internal {

namespace {

/// By default, Linux allows a process 65,530 mappings, which malloc and kernels need too.
constexpr int kMostFiles = 8192;

std::atomic<int> mapped_files = 0;
std::atomic<std::int64_t> mapped_bytes = 0;

}  // namespace

std::int64_t most_mapped_bytes() { return topology().mappable_bytes / 4; }

std::shared_ptr<void> take_mapping_share(std::int64_t bytes) {
  const bool are_few = ++mapped_files <= kMostFiles;
  const bool fit = (mapped_bytes += bytes) <= most_mapped_bytes();
  const std::shared_ptr<void> share(&mapped_files, [bytes](void* /*unused*/) {
    --mapped_files;
    mapped_bytes -= bytes;
  });
  return are_few && fit ? share : nullptr;
}

}  // namespace chunkwise::internal
