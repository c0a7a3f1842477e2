#include "cluster/passes/resources.hpp"

#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <unordered_map>

#include "array/layout_choice.hpp"
#include "base/fail.hpp"
#include "base/packing.hpp"
#include "base/threads/topology.hpp"
#include "codec/digest.hpp"

namespace chunkwise::internal {

namespace {

/// What a rank tells the others of itself.
struct Rank {
  std::uint64_t machine;
  /// Equal for the ranks that may run on the same CPUs of one machine.
  std::uint64_t cpus;
  std::int64_t memory;
  bool memory_is_default;
  std::int64_t block_bytes;
};

/// What each rank has, in their order. Collective.
std::vector<Rank> all_ranks(Ranks& peers, const Config& config, const ClusterOptions& options) {
  utsname names{};
  uname(&names);
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  const std::uint64_t machine = digest_of(std::as_bytes(std::span(names.nodename)));
  const std::uint64_t cpus = digest_of(std::as_bytes(std::span(&allowed, 1)), machine);
  const bool memory_is_default =
      !options.client && !options.memory && config.memory == topology().memory_bytes / 4;
  const Bytes all = peers.all_gather(
      packed(machine, cpus, config.memory, memory_is_default, default_block_bytes()));
  std::vector<Rank> ranks;
  for (Unpacker in(all); !in.at_end();) {
    ranks.push_back({in.take<std::uint64_t>(), in.take<std::uint64_t>(), in.take<std::int64_t>(),
                     in.take<bool>(), in.take<std::int64_t>()});
  }
  return ranks;
}

Config own_config(const ClusterOptions& options) {
  Config own = config();
  own.threads = options.threads.value_or(own.threads);
  own.memory = options.memory.value_or(own.memory);
  if (own.threads < 1) fail<ValueError>("threads must be at least 1, not {}", own.threads);
  if (own.memory < kMiB) fail<ValueError>("memory must be at least 1MiB, not {} bytes", own.memory);
  if (options.check_interrupt) own.check_interrupt = options.check_interrupt;
  return own;
}

}  // namespace

Resources agree_on_resources(Ranks& peers, const ClusterOptions& options) {
  Config config = own_config(options);
  const std::vector<Rank> ranks = all_ranks(peers, config, options);

  if (!options.threads && config.threads == topology().cpus) {
    const auto sharers = std::ranges::count(ranks, ranks.at(peers.rank()).cpus, &Rank::cpus);
    config.threads = static_cast<int>(ceil_div(config.threads, sharers));
  }
  std::unordered_map<std::uint64_t, std::int64_t> on_machine;
  for (const Rank& rank : ranks) ++on_machine[rank.machine];
  std::int64_t least = ranks.front().memory;
  for (const Rank& rank : ranks) {
    least = std::min(least, rank.memory / (rank.memory_is_default ? on_machine[rank.machine] : 1));
  }
  config.memory = ranks.front().memory;
  return {std::move(config), ranks.front().block_bytes, std::max(least, kMiB)};
}

}  // namespace chunkwise::internal
