#include "runtime/peers.hpp"

#include <algorithm>

namespace chunkwise::internal {

void run_own_share(const Evaluation& evaluation, Workload workload,
                   const std::function<void(Worker&, std::int64_t)>& run, Dealing dealing) {
  if (evaluation.peers == nullptr || workload.tasks == 0) {
    run_tasks(evaluation, workload, run);
    return;
  }
  const std::int64_t unit =
      dealing.tasks_per_unit != 0 ? dealing.tasks_per_unit : workload.affinity;
  if (!dealing.weight) dealing.weight = [](std::int64_t) { return 1; };
  const auto [begin, end] =
      evaluation.peers->share_of(ceil_div(workload.tasks, unit), dealing.weight);
  const std::int64_t first = begin * unit;
  const std::int64_t count =
      std::max<std::int64_t>(std::min(end * unit, workload.tasks) - first, 0);
  const double part = static_cast<double>(count) / static_cast<double>(workload.tasks);
  workload.bytes = static_cast<std::int64_t>(part * static_cast<double>(workload.bytes));
  workload.tasks = count;
  if (workload.foresee) {
    workload.foresee = [first, whole = workload.foresee](std::int64_t task, std::int64_t step,
                                                         const Foresight& tell) {
      whole(first + task, step, tell);
    };
  }
  run_tasks(evaluation, workload,
            [&](Worker& worker, std::int64_t task) { run(worker, first + task); });
}

void run_on_leader(const Evaluation& evaluation, std::int64_t bytes,
                   const std::function<void(Worker&)>& run) {
  if (evaluation.peers != nullptr && !evaluation.peers->leads()) return;
  run_tasks(evaluation, {.tasks = 1, .bytes = bytes}, [&](Worker& worker, auto) { run(worker); });
}

}  // namespace chunkwise::internal
