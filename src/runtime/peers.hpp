#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/messages/collectives.hpp"
#include "runtime/scheduler.hpp"

namespace chunkwise::internal {

/// The ranks that share one evaluation, as one of them sees them. Rank 0 leads.
///
/// Each exchange begins with a meeting of all ranks. One that has thrown, wherever that was, comes
/// to the next meeting by way of `conclude`, and there all learn of it: so none waits for ever.
class Peers {
 public:
  /// If `leader_computes` is false, the others share all tasks.
  Peers(Mailbox& mailbox, bool leader_computes);

  [[nodiscard]] int rank() const { return tree_.member(); }
  [[nodiscard]] bool leads() const { return rank() == 0; }
  [[nodiscard]] int size() const { return tree_.size(); }

  /// The memory budget while passes run, which may be less than the plan's. The same on all ranks.
  [[nodiscard]] std::int64_t running_budget() const { return running_budget_; }
  void set_running_budget(std::int64_t bytes) { running_budget_ = bytes; }

  /// Whether ranks write chunks into storage themselves, so that no two may share one.
  [[nodiscard]] bool needs_whole_chunks() const { return needs_whole_chunks_; }
  void require_whole_chunks() { needs_whole_chunks_ = true; }

  /// This rank's run of `count` units of work, as its first unit and the one after its last.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> share_of(
      std::int64_t count, const std::function<std::int64_t(std::int64_t)>& weight) const;

  // All ranks make these calls, in the same order.

  /// Throws ValueError, "rank 2 differs from rank 0 in `what`", unless all have the same `value`.
  void require_same(ByteView value, std::string_view what);
  /// The leader's bytes.
  Bytes broadcast(ByteView own);
  /// The bytes of all ranks, one after another: for the leader alone, or for all.
  Bytes gather(ByteView own);
  Bytes all_gather(ByteView own);
  /// `add` takes in what another rank's `total` gave. The leader gets its `total` of all ranks.
  Bytes reduce(const std::function<void(ByteView)>& add, const std::function<Bytes()>& total);

  /// Where the leader is to make the folder that `new_shared_files` uses, if that is ever called.
  void set_temp_dir(std::string folder) { temp_dir_ = std::move(folder); }
  /// A new path that all ranks can reach. With a rank's number appended, it is that rank's file.
  std::string new_shared_files();

  /// Ends the evaluation, with what this rank has thrown, if anything. Throws on all or on none.
  void conclude(std::exception_ptr thrown);

  // Other ranks may go on using something after this one has thrown.

  /// Removes the file after the next meeting.
  void discard(std::string path) { discarded_.push_back(std::move(path)); }
  /// Keeps `object` until all have concluded.
  void keep(std::shared_ptr<void> object) { kept_.push_back(std::move(object)); }

 private:
  void meet(std::uint64_t digest, std::string_view what, const std::exception_ptr& thrown = {});
  void meet_for(std::string_view exchange);

  Mailbox& mailbox_;
  Collectives tree_;
  int first_worker_;
  std::int64_t running_budget_ = 0;
  bool needs_whole_chunks_ = false;
  bool all_know_of_failure_ = false;
  std::string temp_dir_;
  std::string shared_folder_;
  int shared_files_ = 0;
  std::vector<std::string> discarded_;
  std::vector<std::shared_ptr<void>> kept_;
};

/// How a workload's tasks are dealt out to ranks.
struct Dealing {
  /// Runs of this many tasks stay together. By default, the workload's affinity.
  std::int64_t tasks_per_unit = 0;
  /// Of each such run. By default they are equal.
  std::function<std::int64_t(std::int64_t unit)> weight{};
};

/// `run_tasks` for the tasks that fall to this rank: all of them, if it is alone.
void run_own_share(const Evaluation& evaluation, Workload workload,
                   const std::function<void(Worker&, std::int64_t)>& run, Dealing dealing = {});

/// `run_tasks`, unless another rank leads.
void run_on_leader(const Evaluation& evaluation, const Workload& workload,
                   const std::function<void(Worker&, std::int64_t)>& run);

}  // namespace chunkwise::internal
