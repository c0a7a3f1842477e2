#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "array/remote_source.hpp"
#include "runtime/cells.hpp"
#include "runtime/scheduler.hpp"

namespace chunkwise::internal {

/// `Workload::foresee` for a workload whose steps, task by task, evaluate all of its expressions in
/// the cells of `traversal`, which must outlive it.
decltype(Workload::foresee) foresee_cells(const Workload& workload, const Traversal& traversal);

/// Asks for the remote blocks of a pass before its workers need them, as far as an allowance of
/// memory goes. Thread-safe.
///
/// Workers take tasks in lanes of equal length, in order. Half of the allowance is for lanes that
/// have not begun. The rest is shared out to those that are running, since each may be long.
class ReadAhead {
 public:
  /// Whether any input is remote.
  static bool is_needed(std::span<const Expression* const> expressions);

  ReadAhead(const Workload& workload, std::int64_t lane_tasks, int workers, std::int64_t allowance,
            BlockCache& cache);

  /// The worker has ended its lane, if it had one, and begins the one with this first task.
  void begin_lane(const Worker& worker, std::int64_t first_task);

  /// A hint that the worker is about to fetch `box`. It counts if that read is not foreseen.
  void expect(const Worker& worker, const Read& read, const Box& box);

  /// Does as `Input::fill`, for an input whose source is remote.
  void fill(Worker& worker, const Input& input, const Coords& block, MutableBytes out);

 private:
  using Key = BlockCache::Key;

  struct Lane {
    std::int64_t next_task;
    std::int64_t end_task;
    std::int64_t next_step = 0;
    /// Blocks that it will need, and that are not asked for yet.
    std::deque<Key> waiting{};
    /// Those that were asked for. Some have been read since.
    std::deque<Key> asked{};
    std::int64_t bytes = 0;
  };

  struct Coming {
    Lane* lane;
    std::unique_ptr<FetchedBlock> block{};
  };

  Lane& open_lane();
  void close_lane(std::int64_t first_task);
  void top_up(Lane& running);
  void extend(Lane& lane);
  /// Adds the blocks of the lane's next step to those that wait. False if there is none.
  bool foresee_step(Lane& lane);
  void foresee_box(const Expression& expression, const Box& box, Lane& lane, int depth);
  void foresee_block(const Input& input, std::int64_t block, Lane& lane, int depth);
  void send_requests();
  Fetcher& fetcher_of(const Input& input);
  std::unique_ptr<FetchedBlock> take(const Key& key);

  const Workload& workload_;
  std::int64_t lane_tasks_;
  std::int64_t window_;
  std::int64_t lane_limit_;
  BlockCache& cache_;

  std::mutex mutex_;
  std::unordered_map<const Source*, std::unique_ptr<Fetcher>> fetchers_;
  std::unordered_map<Key, Coming, BlockCache::Hash> coming_;
  /// Those of `coming_` that their fetchers have yet to hear of.
  std::vector<Key> unsent_;
  std::int64_t unsent_bytes_ = 0;
  std::unordered_set<const Read*> foreseen_;
  /// By their first tasks.
  std::map<std::int64_t, Lane> lanes_;
  std::unordered_map<const Worker*, std::int64_t> running_;
  std::int64_t next_task_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace chunkwise::internal
