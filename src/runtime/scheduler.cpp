#include "runtime/scheduler.hpp"

#include <algorithm>
#include <chrono>
#include <exception>

#include "base/threads/workers.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/scopes.hpp"
#include "runtime/reading/read_ahead.hpp"
#include "store/background.hpp"
#include "store/upload_queue.hpp"

namespace chunkwise::internal {

namespace {

using Clock = std::chrono::steady_clock;

/// Unwinds a worker after another has failed.
struct Stopped {};

std::atomic<bool> process_is_ending = false;

void announce(const Workload& workload, BlockCache& cache) {
  const auto foreseen = [&](const Expression& expression) {
    expression.for_each_read([&](const Read& read) { read.announce(cache); });
  };
  for (const Expression* expression : workload.expressions) foreseen(*expression);
  for (const Input* input : inputs_under(workload.expressions)) {
    std::ranges::for_each(input->expressions(), foreseen);
  }
}

struct Staffing {
  Allotment allotment;
  /// Whether all workers take their tasks from one run of `Workload::affinity`.
  bool go_together;
};

Staffing staff(const Evaluation& evaluation, const Workload& workload) {
  const std::vector<const Expression*>& expressions = workload.expressions;
  std::int64_t own = 0;
  std::int64_t cached = 0;
  for (const Expression* expression : expressions) {
    own = std::max(own, expression->worker_bytes());
    cached = std::max(cached, expression->cache_bytes());
  }
  // The blocks that workers hold count as their own, but live in the cache.
  std::int64_t held = 0;
  for (const Input* input : inputs_under(expressions)) {
    if (!input->is_plain()) held += input->block_bytes();
    std::int64_t nested = 0;
    for (const Expression& expression : input->expressions()) {
      nested = std::max(nested, expression.cache_bytes());
    }
    cached += nested;
  }
  held = std::min(held, own);
  const std::int64_t each = std::max<std::int64_t>(own + workload.worker_bytes, 1);
  // Workers may be in different groups, each with a working set of its own.
  const std::int64_t ahead = ReadAhead::is_needed(expressions)
                                 ? std::clamp<std::int64_t>(evaluation.config.memory / 4, 1, kGiB)
                                 : 0;
  const std::int64_t shared =
      workload.shared_bytes + ahead + upload_reserve(evaluation.config.memory);
  const std::int64_t room = evaluation.pass_budget() - shared;
  const std::int64_t most = std::clamp<std::int64_t>(workload.tasks, 1, evaluation.config.threads);
  const std::int64_t apart =
      std::clamp<std::int64_t>(room / std::max(each, each + cached - held), 1, most);
  // Where that leaves workers idle, they can share a working set of many blocks, each decoding
  // some. The next one is begun while the last tasks of this one run.
  constexpr std::int64_t kTasksEach = 4;
  const std::int64_t together =
      std::min({most, (room - 2 * cached) / each, cached / std::max<std::int64_t>(held, 1),
                workload.affinity / kTasksEach});
  const bool go_together = together > apart && ahead == 0;
  const std::int64_t workers = go_together ? together : apart;
  const std::int64_t outside = workers * (each - held);
  const std::int64_t least_cache = go_together ? 2 * cached : workers * std::max(cached, held);
  return {{static_cast<int>(workers), std::max(room - outside, least_cache),
           shared + outside + least_cache, ahead},
          go_together};
}

class Progression {
 public:
  Progression(const Evaluation& evaluation, const Workload& workload, const Staffing& staffing)
      : evaluation_(evaluation),
        workload_(workload),
        workers_(staffing.allotment.workers),
        keeps_affinity_(workload.affinity > 1 && !staffing.go_together &&
                        workload.tasks >= 2 * workers_ * workload.affinity),
        max_batch_(staffing.allotment.read_ahead_bytes != 0 || staffing.go_together
                       ? 1
                       : workload.max_batch) {}

  /// How many tasks each batch but the last has, if blocks are read ahead.
  [[nodiscard]] std::int64_t lane_tasks() const { return keeps_affinity_ ? workload_.affinity : 1; }

  /// The next tasks, as their first and their count; fewer near the end, so that all finish at
  /// once.
  std::pair<std::int64_t, std::int64_t> take_batch() {
    std::int64_t first = next_.load();
    std::int64_t count = 0;
    do {
      const std::int64_t left = workload_.tasks - first;
      const std::int64_t share = std::clamp<std::int64_t>(left / (4 * workers_), 1, max_batch_);
      count = std::min(left, keeps_affinity_ ? workload_.affinity : share);
    } while (!next_.compare_exchange_weak(first, first + count));
    return {first, count};
  }

  void count_done(std::int64_t tasks) { done_ += tasks; }

  void poll(bool on_calling_thread) {
    using namespace std::chrono_literals;
    if (stopped_.load(std::memory_order_relaxed)) throw Stopped{};
    if (process_is_ending.load(std::memory_order_relaxed)) throw Error("the process is ending");
    if (!on_calling_thread || Clock::now() - last_report_ < 45ms) return;
    last_report_ = Clock::now();
    if (evaluation_.config.check_interrupt) evaluation_.config.check_interrupt();
    if (done_ < workload_.tasks) report();
  }

  /// Runs `step`, and keeps the first failure.
  template <class Step>
  void guard(Step step) noexcept {
    try {
      step();
    } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): the cause is already kept
    } catch (...) {
      if (!stopped_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void finish() {
    if (failure_) std::rethrow_exception(failure_);
    report();
  }

 private:
  void report() const {
    if (!evaluation_.config.progress || workload_.bytes == 0) return;
    const double share = static_cast<double>(done_) / static_cast<double>(workload_.tasks);
    const auto bytes = static_cast<std::int64_t>(share * static_cast<double>(workload_.bytes));
    evaluation_.config.progress({.pass = evaluation_.pass,
                                 .passes = evaluation_.passes,
                                 .bytes_done = done_ == workload_.tasks ? workload_.bytes : bytes,
                                 .bytes_total = workload_.bytes});
  }

  const Evaluation& evaluation_;
  const Workload& workload_;
  std::int64_t workers_;
  bool keeps_affinity_;
  std::int64_t max_batch_;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::int64_t> done_ = 0;
  std::atomic<bool> stopped_ = false;
  std::exception_ptr failure_;
  Clock::time_point last_report_ = Clock::now();
};

}  // namespace

void stop_evaluations() { process_is_ending = true; }

Allotment allot(const Evaluation& evaluation, const Workload& workload) {
  return staff(evaluation, workload).allotment;
}

void run_tasks(const Evaluation& evaluation, const Workload& workload,
               const std::function<void(Worker&, std::int64_t)>& run) {
  if (workload.tasks == 0) return;
  const Staffing staffing = staff(evaluation, workload);
  const Allotment& allotment = staffing.allotment;
  BlockCache cache(allotment.workers, allotment.cache_limit);
  announce(workload, cache);

  Progression state(evaluation, workload, staffing);
  std::optional<ReadAhead> ahead;
  if (allotment.read_ahead_bytes != 0) {
    cache.set_read_ahead(&ahead.emplace(workload, state.lane_tasks(), allotment.workers,
                                        allotment.read_ahead_bytes, cache));
  }
  const auto work = [&](int number, Scratch& scratch) {
    Worker worker(number, scratch, cache, [&state, number] { state.poll(number == 0); });
    const StopScope waits([&worker] { worker.poll(); });
    for (auto batch = state.take_batch(); batch.second != 0; batch = state.take_batch()) {
      if (ahead) ahead->begin_lane(worker, batch.first);
      for (std::int64_t task = batch.first; task < batch.first + batch.second; ++task) {
        const Worker::Frame frame(worker);
        worker.poll();
        run(worker, task);
      }
      state.count_done(batch.second);
    }
  };
  run_workers(
      allotment.workers,
      [&](int number, Scratch& scratch) { state.guard([&] { work(number, scratch); }); },
      [&] { state.guard([&] { state.poll(true); }); });
  state.finish();
}

}  // namespace chunkwise::internal
