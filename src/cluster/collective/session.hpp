#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "chunkwise/config.hpp"
#include "cluster/collective/exchange/exchange.hpp"
#include "cluster/collective/terms.hpp"
#include "cluster/messages/collectives.hpp"

namespace chunkwise::internal::inline collective {

class RowConverter;
class RunFolder;

/// One collective call on one rank.
struct TeamCall {
  /// This rank's at first, and then those of all.
  Terms terms;
  /// What only this rank knows: its buffers by the array's name, and its boxes.
  std::map<std::string, std::vector<Strided>> buffers{};
  std::string boxes{};

  // Results.
  DecompositionPtr part{};
  std::int64_t run = 0;
  std::optional<mpi::Checkpoint> checkpoint{};
  std::optional<double> time{};
  std::vector<std::string> warnings{};
};

/// A run, as every rank knows it.
struct OpenRun {
  struct Definition {
    DecompositionPtr part;
    mpi::ArrayOptions options;
    /// On the leader only, once the series has accepted the definition.
    std::shared_ptr<const RowConverter> converter{};
  };

  std::string path;
  std::optional<std::int64_t> keep;
  std::map<std::string, Definition> definitions{};
  /// On the leader only.
  std::shared_ptr<RunFolder> folder{};
};

/// One rank's side of a team. Every call opens with one agreement of all ranks, from which a
/// dedicated server learns the arguments. Then all run the same code; see `operations.hpp`.
class Session {
 public:
  /// Collective.
  Session(TransportPtr transport, const mpi::TeamOptions& options);

  // The ways between this and the public types.
  static mpi::Team team_of(std::shared_ptr<Session> session);
  static mpi::Distribution distribution_of(DecompositionPtr part);
  static const DecompositionPtr& part_of(const mpi::Distribution& distribution);

  /// Among the compute ranks, or -1.
  [[nodiscard]] int compute_number() const { return roles_.compute_number(mailbox_.rank()); }
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] const Roles& roles() const { return roles_; }
  [[nodiscard]] const PacketPool& pool() const { return *pool_; }

  /// Makes the call `name` on a compute rank. `describe` states the arguments, and may throw.
  TeamCall call(const std::string& name, const std::function<void(TeamCall&)>& describe);
  void serve();
  void close();
  /// If a time step is under way and all compute ranks leave in time, it is committed first.
  void leave(const std::string& reason, std::chrono::seconds longest_wait) noexcept;
  /// Any thread may call this, at any time.
  void drop_run(std::int64_t id) noexcept;

  // For the operations.

  [[nodiscard]] Collectives& everyone() { return everyone_; }
  [[nodiscard]] int server_number() const { return roles_.server_number(mailbox_.rank()); }
  [[nodiscard]] Station station();

  void add_part(const DecompositionPtr& part);
  [[nodiscard]] DecompositionPtr part(std::int64_t id) const;
  /// Throws ValueError for that of another team.
  [[nodiscard]] std::int64_t id_of(const DecompositionPtr& part) const;
  std::int64_t add_run(OpenRun run);
  /// Throws ValueError if it is closed.
  [[nodiscard]] OpenRun& run(std::int64_t id);
  void close_run(std::int64_t id) { runs_.erase(id); }

  /// Waits until every server has synced. Throws on all ranks if the write has failed on one.
  void finish_write(RankFailure failure);
  /// Lets the servers sync in the background, and then has the leader `commit`, as soon as the
  /// servers can agree. A failure comes out of the next call, after the words `context`.
  void defer_write(const RankFailure& failure, std::function<void()> commit, std::string context);
  /// The same for work of the leader alone. `task` is null on a rank that has none.
  void defer(std::function<void()> task, std::string context);
  /// The leader may hold time steps or their attributes in memory, until a call that saves them.
  void note_unsaved_steps() { has_unsaved_steps_ = true; }

 private:
  /// Locked during a call. Unlike with a mutex, the thread that holds it may try for it again.
  struct Busy {
    std::atomic<bool> is_set = false;

    bool try_lock() { return !is_set.exchange(true); }
    void unlock() { is_set = false; }
  };

  /// Returns the agreed opening, once all that ran in the background has been dealt with.
  Opening open(Opening mine);
  void perform(const Opening& opening, TeamCall& call);
  /// Collective. Returns the same failure on all.
  RankFailure save_steps();
  void absorb_disk_failure();
  /// On stderr, for when no call is left that could throw.
  void report_lost_step();
  /// False if it takes too long. Ranks may then differ in what they return.
  bool meet_within(std::chrono::seconds time);
  void save_last_step(std::chrono::seconds longest_wait) noexcept;
  void end();

  Mailbox mailbox_;
  Roles roles_;
  Collectives everyone_;
  /// Used by dedicated servers only.
  Collectives servers_;
  std::shared_ptr<PacketPool> pool_ = std::make_shared<PacketPool>();
  Config config_;
  std::thread::id thread_ = std::this_thread::get_id();

  std::int64_t last_id_ = 0;
  std::map<std::int64_t, std::weak_ptr<const Decomposition>> parts_;
  /// A dedicated server has no other owner for them.
  std::map<std::int64_t, DecompositionPtr> kept_parts_;
  std::map<std::int64_t, OpenRun> runs_;

  bool has_unsaved_steps_ = false;
  RankFailure background_;
  std::string background_context_;
  /// Waits for the next opening, at which part-time servers first hear from each other.
  std::function<void()> pending_commit_;

  Busy busy_;
  bool ended_ = false;
  std::mutex dropped_mutex_;
  std::set<std::int64_t> dropped_;
  /// Last, so that its tasks end before what they use.
  DiskThread disk_;
};

}  // namespace chunkwise::internal::inline collective
