#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "chunkwise/config.hpp"
#include "runtime/kernels/expression.hpp"

namespace chunkwise::internal {

class Operands;
class Peers;

/// What the passes of one evaluation share.
struct Evaluation {
  Config config;
  int pass = 0;
  int passes = 0;
  /// Of the intermediate results that are in memory now.
  std::shared_ptr<std::atomic<std::int64_t>> temporary_bytes =
      std::make_shared<std::atomic<std::int64_t>>(0);
  /// The ranks that share the passes. Null if this process runs them alone.
  Peers* peers = nullptr;
  std::shared_ptr<Operands> operands{};

  /// A quarter of the budget is for intermediate results, and the rest for the running pass.
  [[nodiscard]] std::int64_t temporary_budget() const { return config.memory / 4; }
  [[nodiscard]] std::int64_t pass_budget() const { return config.memory - temporary_budget(); }
};

/// A numbered list of tasks, and what running them takes.
struct Workload {
  std::int64_t tasks = 0;
  /// What the tasks evaluate, each element once in all.
  std::vector<const Expression*> expressions{};
  /// Memory beyond the expressions' own, for each worker and for all together.
  std::int64_t worker_bytes = 0;
  std::int64_t shared_bytes = 0;
  /// Runs of this many tasks share blocks, and go to one worker if there are enough runs for all.
  std::int64_t affinity = 1;
  /// Otherwise a worker takes up to this many tasks at once.
  std::int64_t max_batch = 1;
  /// The size of the values, for progress reports. With 0 there are none.
  std::int64_t bytes = 0;
  /// Tells what one of a task's `steps` will evaluate, so that remote blocks are fetched in time.
  /// May be empty.
  std::function<void(std::int64_t task, std::int64_t step, const Foresight&)> foresee{};
  std::int64_t steps = 1;
};

/// How a workload fits the budget: fewer workers run if all would not.
struct Allotment {
  int workers;
  std::int64_t cache_limit;
  /// What it is expected to need, which exceeds the budget only if one worker alone does.
  std::int64_t needed_bytes;
  /// For remote blocks that are fetched early. 0 if no input is remote.
  std::int64_t read_ahead_bytes;
};

Allotment allot(const Evaluation& evaluation, const Workload& workload);

/// Calls `run(worker, task)` for each task, on all workers; tasks begin in increasing order. The
/// first exception stops the rest and is rethrown.
void run_tasks(const Evaluation& evaluation, const Workload& workload,
               const std::function<void(Worker&, std::int64_t)>& run);

/// One step of a plan.
class Pass {
 public:
  virtual ~Pass() = default;

  virtual void run(const Evaluation& evaluation) = 0;
  /// For `explain`: what it does in a few words, and its main workload.
  [[nodiscard]] virtual std::string title() const = 0;
  [[nodiscard]] virtual Workload workload() const = 0;
};

}  // namespace chunkwise::internal
