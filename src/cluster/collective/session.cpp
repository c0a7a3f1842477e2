#include "cluster/collective/session.hpp"

#include <algorithm>
#include <climits>
#include <iostream>
#include <utility>

#include "base/fail.hpp"
#include "cluster/collective/files/run_folder.hpp"
#include "cluster/collective/operations.hpp"

namespace chunkwise::internal::inline collective {

namespace {

constexpr std::int64_t kLeastMessageBytes = 64;
constexpr std::size_t kLongestReason = 1000;

Roles agreed_roles(Mailbox& mailbox, const mpi::TeamOptions& options) {
  Opening mine{.terms = Terms(mailbox.rank())};
  mine.terms.set("servers", options.servers);
  mine.terms.set("dedicated", options.dedicated);
  mine.terms.set("max_message_bytes", options.max_message_bytes);
  const Opening all = Collectives(mailbox, kEveryoneTag).all_reduce(mine, &Opening::merge);
  try {
    all.check();
    if (options.max_message_bytes < kLeastMessageBytes || options.max_message_bytes > INT_MAX) {
      fail<ValueError>("max_message_bytes must be from {} to {}, not {}", kLeastMessageBytes,
                       INT_MAX, options.max_message_bytes);
    }
    return {mailbox.size(), options};
  } catch (const ValueError&) {
    mailbox.close();
    throw;
  }
}

void require(bool has_turn) {
  if (!has_turn) fail<ValueError>("the team is in another call; only one thread may use it");
}

}  // namespace

Session::Session(TransportPtr transport, const mpi::TeamOptions& options)
    : mailbox_(std::move(transport),
               std::clamp<std::int64_t>(options.max_message_bytes, kLeastMessageBytes, INT_MAX)),
      roles_(agreed_roles(mailbox_, options)),
      everyone_(mailbox_, kEveryoneTag, roles_.leader_first()),
      servers_(mailbox_, kServersTag, roles_.servers()) {}

TeamCall Session::call(const std::string& name, const std::function<void(TeamCall&)>& describe) {
  const std::unique_lock turn(busy_, std::try_to_lock);
  require(turn.owns_lock());
  if (ended_) fail<ValueError>("the team is closed");
  if (mailbox_.broken()) fail<Error>("the team cannot go on, since its transport has failed");
  if (compute_number() < 0) fail<ValueError>("this rank is a dedicated server: call serve()");
  TeamCall call{Terms(mailbox_.rank())};
  call.terms.set(Terms::kCall, name);
  Opening mine{.closing = name == kCloseTeam};
  try {
    describe(call);
  } catch (...) {
    mine.refusal = everyone_.blame(std::current_exception());
  }
  mine.terms = call.terms;
  perform(open(std::move(mine)), call);
  return call;
}

void Session::serve() {
  const std::unique_lock turn(busy_, std::try_to_lock);
  require(turn.owns_lock());
  if (compute_number() >= 0) fail<ValueError>("only a dedicated server can serve; see is_server");
  while (!ended_) {
    try {
      TeamCall call{Terms()};
      perform(open({}), call);
    } catch (const Error&) {
      // The compute ranks have the same error, and may carry on after it.
      if (ended_ || mailbox_.broken()) throw;
    }
  }
}

void Session::close() {
  if (ended_) return;
  if (compute_number() < 0) {
    serve();
  } else {
    call(kCloseTeam, [](TeamCall&) {});
  }
}

void Session::absorb_disk_failure() { background_.keep_first(everyone_.blame(disk_.drain())); }

Opening Session::open(Opening mine) {
  absorb_disk_failure();
  mine.background = std::exchange(background_, {});
  try {
    config_ = config();
  } catch (const Error&) {
    mine.refusal.keep_first(everyone_.blame(std::current_exception()));
  }
  {
    const std::scoped_lock lock(dropped_mutex_);
    mine.dropped.swap(dropped_);
  }
  for (const auto& [id, part] : parts_) {
    if (part.expired()) mine.dropped.insert(id);
  }

  Opening all = everyone_.all_reduce(mine, &Opening::merge);
  if (all.departure) {
    report_lost_step();
    end();
    all.departure.raise();
  }
  if (const auto commit = std::exchange(pending_commit_, nullptr); commit && !all.background) {
    if (server_number() == 0) disk_.push(commit);
    all.background =
        unpacked<RankFailure>(everyone_.broadcast(packed_text(everyone_.blame(disk_.drain()))));
  }
  all.background = all.background.within(background_context_);
  for (const std::int64_t id : all.dropped) {
    parts_.erase(id);
    kept_parts_.erase(id);
    runs_.erase(id);
  }
  return all;
}

RankFailure Session::save_steps() {
  if (!has_unsaved_steps_) return {};
  if (server_number() == 0) {
    for (const auto& [id, run] : runs_) disk_.push([leader = run.folder] { leader->save_steps(); });
  }
  const auto failure =
      unpacked<RankFailure>(everyone_.broadcast(packed_text(everyone_.blame(disk_.drain()))));
  has_unsaved_steps_ = static_cast<bool>(failure);
  return failure.within(RunFolder::kUnsavedWords);
}

void Session::perform(const Opening& opening, TeamCall& call) {
  RankFailure background = opening.background;
  if (opening.closing) {
    if (!background) background = save_steps();
    end();
    // So that no rank goes on to open a run that the leader has yet to unlock.
    everyone_.broadcast({});
    mailbox_.close();
  }
  background.raise();
  opening.check();
  call.terms = opening.terms;
  if (saves_steps_first(call)) save_steps().raise();
  run_operation(*this, call);
}

void Session::end() {
  ended_ = true;
  disk_.drain();
  pending_commit_ = nullptr;
  runs_.clear();
  kept_parts_.clear();
}

bool Session::meet_within(std::chrono::seconds time) {
  const auto deadline = std::chrono::steady_clock::now() + time;
  const int host = roles_.computing().front();
  const bool is_host = mailbox_.rank() == host;
  const Packet word = Packet::copy_of("leaving");
  if (!is_host) mailbox_.post(host, kLeavingTag, word);
  Mailbox::Patience patience(mailbox_);
  for (int awaited = is_host ? roles_.compute_count() - 1 : 1; awaited > 0;) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    const bool arrived = mailbox_.poll(Transport::kAnyRank, kLeavingTag).has_value();
    if (arrived) --awaited;
    patience.after_round(arrived);
  }
  for (const int rank : roles_.computing()) {
    if (is_host && rank != host) mailbox_.post(rank, kLeavingTag, word);
  }
  return true;
}

void Session::save_last_step(std::chrono::seconds longest_wait) noexcept {
  if (std::this_thread::get_id() != thread_ || busy_.is_set || mailbox_.broken()) return;
  try {
    // A rank that has given up waiting leaves, which ends this call too.
    if (!ended_ && has_unsaved_steps_ && compute_number() >= 0 && meet_within(longest_wait)) {
      call("Team.save", [](TeamCall&) {});
    }
  } catch (const std::exception& error) {
    // Unless the team or its transport has ended, the step has failed, and all ranks know why.
    if (!ended_ && !mailbox_.broken() && compute_number() == 0) {
      std::cerr << fmt::format("chunkwise: {}\n", error.what());
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the transport has failed
  }
}

void Session::report_lost_step() {
  absorb_disk_failure();
  if (pending_commit_ && server_number() == 0) {
    background_.keep_first(RankFailure(std::make_exception_ptr(Error("the team was not closed"))));
  }
  try {
    background_.within(background_context_).raise();
  } catch (const Error& error) {
    std::cerr << fmt::format("chunkwise: {}\n", error.what());
  }
}

void Session::leave(const std::string& reason, std::chrono::seconds longest_wait) noexcept {
  save_last_step(longest_wait);
  const std::unique_lock turn(busy_, std::try_to_lock);
  if (!turn || ended_) return;
  try {
    report_lost_step();
    end();
    if (mailbox_.broken() || std::this_thread::get_id() != thread_) return;
    const Error error(fmt::format("rank {} has left the team: {}", mailbox_.rank(),
                                  reason.substr(0, kLongestReason)));
    everyone_.walk_out(
        packed_text(Opening{.departure = RankFailure(std::make_exception_ptr(error))}));
  } catch (...) {  // NOLINT(bugprone-empty-catch): with no transport, there is nobody to tell
  }
}

void Session::drop_run(std::int64_t id) noexcept {
  {
    const std::scoped_lock lock(dropped_mutex_);
    dropped_.insert(id);
  }
  const std::unique_lock turn(busy_, std::try_to_lock);
  if (!turn) return;
  // A pending commit keeps the folder, and so its lock, until the team's next call or its end.
  absorb_disk_failure();
  runs_.erase(id);
}

Station Session::station() {
  const BufferBudget budget(config_.memory, compute_number() < 0);
  pool_->set_limit(budget.total);
  return {mailbox_, everyone_, roles_, *pool_, disk_, budget, config_.threads};
}

void Session::add_part(const DecompositionPtr& part) {
  parts_[++last_id_] = part;
  if (compute_number() < 0) kept_parts_[last_id_] = part;
}

DecompositionPtr Session::part(std::int64_t id) const { return parts_.at(id).lock(); }

std::int64_t Session::id_of(const DecompositionPtr& part) const {
  for (const auto& [id, known] : parts_) {
    if (known.lock() == part) return id;
  }
  fail<ValueError>("the distribution is that of another team, or a rank has let go of it");
}

std::int64_t Session::add_run(OpenRun run) {
  runs_.emplace(++last_id_, std::move(run));
  return last_id_;
}

OpenRun& Session::run(std::int64_t id) {
  const auto found = runs_.find(id);
  if (found == runs_.end()) fail<ValueError>("the run is closed");
  return found->second;
}

void Session::finish_write(RankFailure failure) {
  failure.keep_first(everyone_.blame(disk_.drain()));
  everyone_.first_failure(failure).raise();
}

void Session::defer_write(const RankFailure& failure, std::function<void()> commit,
                          std::string context) {
  background_ = failure;
  background_context_ = std::move(context);
  if (roles_.server_count() > 1 && !roles_.dedicated()) {
    pending_commit_ = std::move(commit);
    return;
  }
  if (roles_.server_count() > 1 && server_number() >= 0) {
    absorb_disk_failure();
    background_ = servers_.first_failure(background_);
  }
  if (server_number() == 0 && !background_) disk_.push(std::move(commit));
}

void Session::defer(std::function<void()> task, std::string context) {
  background_context_ = std::move(context);
  if (task) disk_.push(std::move(task));
}

}  // namespace chunkwise::internal::inline collective
