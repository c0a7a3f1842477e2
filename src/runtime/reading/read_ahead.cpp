#include "runtime/reading/read_ahead.hpp"

#include <algorithm>
#include <utility>

namespace chunkwise::internal {

namespace {

/// Bounds the work between two reads when many tasks share each block.
constexpr std::size_t kMostLanes = 8192;
constexpr int kMostStepsAtOnce = 8192;
/// Requests go out in batches of about this much, so that the inputs of a formula take turns.
constexpr std::int64_t kBatchBytes = 32 * kMiB;

/// An encoded block is hardly ever larger than its values. The rest is for tables and requests.
std::int64_t weight_of(const Input& input) { return input.block_bytes() + 4 * kKiB; }

}  // namespace

decltype(Workload::foresee) foresee_cells(const Workload& workload, const Traversal& traversal) {
  return [&traversal, expressions = workload.expressions, steps = workload.steps](
             std::int64_t task, std::int64_t step, const Foresight& tell) {
    const std::int64_t number = task * steps + step;
    if (number >= traversal.cells()) return;
    if (const std::optional<Box> cell = traversal.cell(number)) {
      for (const Expression* expression : expressions) tell(*expression, *cell);
    }
  };
}

bool ReadAhead::is_needed(std::span<const Expression* const> expressions) {
  return std::ranges::any_of(inputs_under(expressions), &Input::is_remote);
}

ReadAhead::ReadAhead(const Workload& workload, std::int64_t lane_tasks, int workers,
                     std::int64_t allowance, BlockCache& cache)
    : workload_(workload),
      lane_tasks_(lane_tasks),
      window_(allowance / 2),
      lane_limit_(allowance / 2 / (workers + 1)),
      cache_(cache) {}

void ReadAhead::begin_lane(const Worker& worker, std::int64_t first_task) {
  const std::scoped_lock lock(mutex_);
  if (const auto last = running_.find(&worker); last != running_.end()) close_lane(last->second);
  running_[&worker] = first_task;
  while (next_task_ <= first_task) open_lane();
  top_up(lanes_.at(first_task));
}

void ReadAhead::expect(const Worker& worker, const Read& read, const Box& box) {
  const std::scoped_lock lock(mutex_);
  if (foreseen_.contains(&read)) return;
  const std::vector<std::int64_t> blocks = read.blocks_in(box);
  Lane& lane = lanes_.at(running_.at(&worker));
  // These come first. Those that wait already would be fetched again after they have been read.
  const std::deque<Key> later = std::exchange(lane.waiting, {});
  for (const std::int64_t block : blocks) foresee_block(*read.input(), block, lane, 0);
  const std::unordered_set<Key, BlockCache::Hash> sooner(lane.waiting.begin(), lane.waiting.end());
  std::ranges::copy_if(later, std::back_inserter(lane.waiting),
                       [&](const Key& key) { return !sooner.contains(key); });
  top_up(lane);
}

void ReadAhead::fill(Worker& worker, const Input& input, const Coords& block, MutableBytes out) {
  const Key key{&input, ravel(block, input.grid().blocks)};
  std::unique_lock lock(mutex_);
  Lane& lane = lanes_.at(running_.at(&worker));
  std::unique_ptr<FetchedBlock> fetched = take(key);
  if (!fetched) {
    std::erase(lane.waiting, key);
    fetched = std::move(fetcher_of(input).fetch({&block, 1}).front());
  }
  top_up(lane);
  lock.unlock();
  fetched->read(out, worker.scratch());
}

ReadAhead::Lane& ReadAhead::open_lane() {
  const std::int64_t first = next_task_;
  next_task_ = std::min(first + lane_tasks_, workload_.tasks);
  return lanes_.emplace(first, Lane{first, next_task_}).first->second;
}

void ReadAhead::close_lane(std::int64_t first_task) {
  const Lane& lane = lanes_.at(first_task);
  for (const Key& key : lane.asked) {
    const auto found = coming_.find(key);
    if (found != coming_.end() && found->second.lane == &lane) take(key);
  }
  lanes_.erase(first_task);
}

/// It waits until there is room for many blocks, since only those asked for together are merged.
void ReadAhead::top_up(Lane& running) {
  if (running.bytes <= lane_limit_ / 2) extend(running);
  if (workload_.foresee && bytes_ <= window_ / 2 && lanes_.size() <= kMostLanes / 2) {
    while (bytes_ < window_ && lanes_.size() < kMostLanes && next_task_ < workload_.tasks) {
      extend(open_lane());
    }
  }
  send_requests();
}

void ReadAhead::extend(Lane& lane) {
  while (!lane.asked.empty() && !coming_.contains(lane.asked.front())) lane.asked.pop_front();
  for (int steps = 0; lane.bytes < lane_limit_;) {
    if (lane.waiting.empty()) {
      if (++steps > kMostStepsAtOnce || !foresee_step(lane)) return;
      continue;
    }
    const Key key = lane.waiting.front();
    lane.waiting.pop_front();
    const std::int64_t weight = weight_of(*key.input);
    if (weight > 2 * lane_limit_ || coming_.contains(key) || cache_.holds(key)) continue;
    coming_.emplace(key, Coming{&lane});
    lane.asked.push_back(key);
    lane.bytes += weight;
    bytes_ += weight;
    unsent_.push_back(key);
    if ((unsent_bytes_ += weight) >= kBatchBytes) send_requests();
  }
}

bool ReadAhead::foresee_step(Lane& lane) {
  if (!workload_.foresee || lane.next_task == lane.end_task) return false;
  workload_.foresee(
      lane.next_task, lane.next_step,
      [&](const Expression& expression, const Box& box) { foresee_box(expression, box, lane, 0); });
  if (++lane.next_step == workload_.steps) {
    lane.next_step = 0;
    ++lane.next_task;
  }
  return true;
}

void ReadAhead::foresee_box(const Expression& expression, const Box& box, Lane& lane, int depth) {
  expression.for_each_read([&](const Read& read) {
    if (read.input()->is_plain()) return;
    foreseen_.insert(&read);
    for (const std::int64_t block : read.blocks_in(box)) {
      foresee_block(*read.input(), block, lane, depth);
    }
  });
}

void ReadAhead::foresee_block(const Input& input, std::int64_t block, Lane& lane, int depth) {
  // Each level may multiply the blocks.
  constexpr int kDeepest = 4;
  const Key key{&input, block};
  if (input.is_remote()) {
    lane.waiting.push_back(key);
  } else if (input.source() == nullptr && depth < kDeepest && !cache_.holds(key)) {
    const BlockGrid& grid = input.grid();
    input.foresee(cell_box(unravel(block, grid.blocks), grid.block_shape, input.shape()),
                  [&](const Expression& expression, const Box& box) {
                    foresee_box(expression, box, lane, depth + 1);
                  });
  }
}

void ReadAhead::send_requests() {
  unsent_bytes_ = 0;
  for (std::vector<Key> keys = std::exchange(unsent_, {}); !keys.empty();) {
    const Input& input = *keys.front().input;
    std::vector<Coords> blocks;
    for (const Key& key : keys) {
      if (key.input == &input) blocks.push_back(unravel(key.block, input.grid().blocks));
    }
    std::vector<std::unique_ptr<FetchedBlock>> fetched = fetcher_of(input).fetch(blocks);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      coming_.at({&input, ravel(blocks[i], input.grid().blocks)}).block = std::move(fetched[i]);
    }
    std::erase_if(keys, [&](const Key& key) { return key.input == &input; });
  }
}

Fetcher& ReadAhead::fetcher_of(const Input& input) {
  std::unique_ptr<Fetcher>& fetcher = fetchers_[input.source()];
  if (!fetcher) fetcher = as_remote(input.source())->fetcher();
  return *fetcher;
}

std::unique_ptr<FetchedBlock> ReadAhead::take(const Key& key) {
  auto found = coming_.extract(key);
  if (!found) return nullptr;
  found.mapped().lane->bytes -= weight_of(*key.input);
  bytes_ -= weight_of(*key.input);
  return std::move(found.mapped().block);
}

}  // namespace chunkwise::internal
