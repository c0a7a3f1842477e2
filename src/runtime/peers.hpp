#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "array/block_array.hpp"
#include "runtime/scheduler.hpp"

namespace chunkwise::internal {

/// The ranks that share one evaluation, as one of them sees them. Rank 0 leads.
class Peers {
 public:
  virtual ~Peers() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] bool leads() const { return rank() == 0; }

  /// This rank's run of `count` units of work, as its first unit and the one after its last.
  [[nodiscard]] virtual std::pair<std::int64_t, std::int64_t> share_of(
      std::int64_t count, const std::function<std::int64_t(std::int64_t)>& weight) const = 0;

  // All ranks make these calls, in the same order. If one has failed, they throw on all.

  /// Throws ValueError, "rank 2 differs from rank 0 in `what`", unless all have the same `value`.
  virtual void require_same(ByteView value, std::string_view what) = 0;
  /// The leader's bytes.
  virtual Bytes broadcast(ByteView own) = 0;
  /// The bytes of all ranks, one after another: for the leader alone, or for all.
  virtual Bytes gather(ByteView own) = 0;
  virtual Bytes all_gather(ByteView own) = 0;
  /// `add` takes in what another rank's `total` gave. The leader gets its `total` of all ranks.
  virtual Bytes reduce(const std::function<void(ByteView)>& add,
                       const std::function<Bytes()>& total) = 0;
  /// A new array in shared files, of which each rank puts some blocks. Its commit gives the whole.
  virtual std::unique_ptr<BlockWriter> create_shared(const ArrayGeometry& geometry) = 0;

  /// The memory budget while passes run, which may be less than the plan's. The same on all ranks.
  std::int64_t running_budget = 0;
  /// Whether ranks write chunks into storage themselves, so that no two may share one.
  bool needs_whole_chunks = false;
};

/// How a workload's tasks are dealt out to ranks.
struct Dealing {
  /// Runs of this many tasks stay together. By default, the workload's affinity.
  std::int64_t tasks_per_unit = 0;
  /// The relative cost of each run of tasks. By default they are equal.
  std::function<std::int64_t(std::int64_t unit)> weight{};
};

/// `run_tasks` for the tasks that fall to this rank: all of them, if it is alone.
void run_own_share(const Evaluation& evaluation, Workload workload,
                   const std::function<void(Worker&, std::int64_t)>& run, Dealing dealing = {});

/// Runs one task, unless another rank leads. `bytes` is as `Workload::bytes`.
void run_on_leader(const Evaluation& evaluation, std::int64_t bytes,
                   const std::function<void(Worker&)>& run);

}  // namespace chunkwise::internal
