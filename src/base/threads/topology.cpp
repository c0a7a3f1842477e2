#include "base/threads/topology.hpp"

#include <hwloc.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <thread>

#include "base/bytes.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

std::int64_t find_l2_bytes() {
  constexpr std::int64_t kAssumed = 512 * kKiB;
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) return kAssumed;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(raw,
                                                                          hwloc_topology_destroy);
  if (hwloc_topology_load(raw) != 0) return kAssumed;
  hwloc_obj_t cache = hwloc_get_obj_by_type(raw, HWLOC_OBJ_L2CACHE, 0);
  if (cache == nullptr || cache->attr->cache.size == 0) return kAssumed;
  const int cores = hwloc_get_nbobjs_inside_cpuset_by_type(raw, cache->cpuset, HWLOC_OBJ_CORE);
  return static_cast<std::int64_t>(cache->attr->cache.size) / std::max(cores, 1);
}

int count_allowed_cpus() {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof(set), &set) == 0) return CPU_COUNT(&set);
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

/// Reads one cgroup's limits, in the files of either version. "max" and -1 mean no limit.
void apply_limits(const fs::path& cgroup, Topology& found) {
  double quota = 0;
  double period = 0;
  std::ifstream(cgroup / "cpu.max") >> quota >> period;
  std::ifstream(cgroup / "cpu.cfs_quota_us") >> quota;
  std::ifstream(cgroup / "cpu.cfs_period_us") >> period;
  if (quota > 0 && period > 0) {
    found.cpus = std::min(found.cpus, static_cast<int>(std::ceil(quota / period)));
  }
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    std::int64_t limit = 0;
    std::ifstream(cgroup / name) >> limit;
    if (limit > 0) found.memory_bytes = std::min(found.memory_bytes, limit);
  }
}

/// The size that a line of /proc/self/status such as "VmSize:" gives, or 0.
std::int64_t status_bytes(const std::string& label) {
  std::ifstream status("/proc/self/status");
  std::int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == label) status >> kibibytes;
  }
  return kibibytes * static_cast<std::int64_t>(kKiB);
}

/// A limit of `ulimit` counts what is mapped, whether it is used or not. That includes what the
/// process has mapped already, and `thread_bytes` for each worker, who get a quarter of the room.
void apply_mapping_limit(int resource, const std::string& label, std::int64_t thread_bytes,
                         Topology& found) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX) return;
  constexpr std::int64_t kLeastRoom = 4 * kMiB;
  const std::int64_t room =
      std::max(static_cast<std::int64_t>(limit.rlim_cur) - status_bytes(label), kLeastRoom);
  found.mappable_bytes = std::min(found.mappable_bytes, room);
  found.memory_bytes = std::min(found.memory_bytes, room);
  found.cpus = static_cast<int>(std::min<std::int64_t>(found.cpus, 1 + room / 4 / thread_bytes));
}

Topology look_up() {
  Topology found{.cpus = count_allowed_cpus(),
                 .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                 .l2_bytes = find_l2_bytes()};
  // Each line is "number:controllers:path", and a limit on any ancestor binds as well.
  std::ifstream lines("/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    fs::path cgroup = fs::path("/sys/fs/cgroup") / controllers;
    apply_limits(cgroup, found);
    for (const fs::path& part : fs::path(path).relative_path()) apply_limits(cgroup /= part, found);
  }
  // A thread's stack and scratch memory, and the addresses that glibc reserves for its heap.
  constexpr std::int64_t kThreadData = 16 * kMiB;
  constexpr std::int64_t kThreadHeap = 64 * kMiB;
  apply_mapping_limit(RLIMIT_DATA, "VmData:", kThreadData, found);
  apply_mapping_limit(RLIMIT_AS, "VmSize:", kThreadData + kThreadHeap, found);
  // Threads that only wait for I/O would each reserve a heap as well, until no addresses are left.
  if (found.mappable_bytes != INT64_MAX) mallopt(M_ARENA_MAX, found.cpus);
  return found;
}

}  // namespace

const Topology& topology() {
  static const Topology found = look_up();
  return found;
}

}  // namespace chunkwise::internal
