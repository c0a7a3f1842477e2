#include "base/topology.hpp"

#include <hwloc.h>
#include <sched.h>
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
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    std::int64_t limit = 0;
    std::ifstream(cgroup / name) >> limit;
    if (limit > 0) found.memory_bytes = std::min(found.memory_bytes, limit);
  }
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
  return found;
}

}  // namespace

const Topology& topology() {
  static const Topology found = look_up();
  return found;
}

}  // namespace chunkwise::internal
