#include "store/remote/lease.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <future>
#include <sstream>
#include <utility>

#include "base/fail.hpp"
#include "base/threads/workers.hpp"
#include "store/background.hpp"
#include "store/files/file.hpp"
#include "store/remote/lease_watch.hpp"
#include "store/remote/s3_stage.hpp"

namespace chunkwise::internal {

namespace {

using DatedKeys = std::vector<Bucket::DatedKey>;

constexpr std::chrono::seconds kRenewalInterval{5};
/// A holder whose last renewal is older than this writes nothing until the next has succeeded.
constexpr std::chrono::seconds kTrustedAge = kDeadLeaseAge - 2 * kRenewalInterval;

constexpr std::string_view kFolder = "folder";
constexpr std::string_view kNumbers = "numbers";

}  // namespace

/// What a lease is on. The name of its key says so, as in "numbers~shared-1-8-9f3a...".
struct Lease::Terms {
  /// kFolder, kNumbers, or "key." and the last part of a key.
  std::string subject;
  bool exclusive = true;
  std::int64_t first = 0;
  std::int64_t last = 0;

  static Terms of_key(const std::string& key) {
    const std::string name = last_part(key).substr(kLeasePrefix.size());
    Terms terms{name.substr(0, name.rfind('~'))};
    std::string rest = name.substr(name.rfind('~') + 1);
    std::ranges::replace(rest, '-', ' ');
    std::string kind;
    std::istringstream(rest) >> kind >> terms.first >> terms.last;
    terms.exclusive = kind != "shared";
    return terms;
  }

  [[nodiscard]] std::string new_name() const {
    return fmt::format("{}{}~{}-{}-{}-{}", kLeasePrefix, subject,
                       exclusive ? "exclusive" : "shared", first, last, unique_suffix());
  }

  [[nodiscard]] bool is_on_key() const { return subject != kFolder && subject != kNumbers; }

  [[nodiscard]] bool conflicts_with(const Terms& other) const {
    return subject == other.subject && (exclusive || other.exclusive) && first <= other.last &&
           other.first <= last;
  }
};

/// The key of one try at a lease. The thread that renews it shares it.
struct Lease::State {
  /// Unlike the steady clock, it runs while the machine sleeps.
  using Clock = std::chrono::system_clock;

  State(BucketPtr owner, std::string place, Terms asked)
      : bucket(std::move(owner)), folder(std::move(place)), terms(std::move(asked)) {}

  [[nodiscard]] bool is_overdue() const {
    return std::chrono::abs(Clock::now() - renewed.load()) > kTrustedAge;
  }

  /// The keys of other leases in the folder, and of leases on the folders above.
  [[nodiscard]] DatedKeys neighbours() const {
    std::vector<std::string> starts{join_key(folder, kLeasePrefix)};
    for (std::string above = folder; !terms.is_on_key() && !above.empty();) {
      above = parent_key(above);
      starts.push_back(join_key(above, kLeasePrefix).append(kFolder));
    }
    std::vector<DatedKeys> found(starts.size());
    for_each_concurrently(starts.size(), [&](std::size_t i) {
      try {
        found[i] = bucket->keys_starting(starts[i]);
      } catch (const IoError& error) {
        // A user's permissions may end at a prefix.
        if (i == 0 || error.code() != EACCES) throw;
      }
    });
    DatedKeys all;
    for (const DatedKeys& some : found) all.insert(all.end(), some.begin(), some.end());
    std::erase_if(all, [&](const auto& one) { return one.key == key || !is_lease_key(one.key); });
    return all;
  }

  bool has_rival(const DatedKeys& others, LeaseWatch& watch) const {
    DatedKeys alike;
    DatedKeys on_folders;
    for (const Bucket::DatedKey& one : others) {
      const Terms other = Terms::of_key(one.key);
      if (other.subject == kFolder && !terms.is_on_key()) {
        on_folders.push_back(one);
      } else if (terms.conflicts_with(other)) {
        alike.push_back(one);
      }
    }
    // A claim that is waited for may itself have a lease on the folder, to rewrite the array.
    const bool waits = watch.any_alive(alike, true);
    return watch.any_alive(on_folders, waits) || waits;
  }

  /// By the loss of its key, a holder that only stood still learns that its lease is over.
  void remove_dead(const DatedKeys& others, LeaseWatch& watch) {
    for (const Bucket::DatedKey& one : others) {
      if (parent_key(one.key) != folder || watch.is_alive(one, true)) continue;
      // What the holder of the number 0 has left is for its next holder to find.
      if (const Terms other = Terms::of_key(one.key);
          other.subject == kNumbers && other.first == 0) {
        if (!terms.conflicts_with(other)) continue;
        follows_crash = follows_crash || terms.first == 0;
      }
      bucket->remove(one.key);
    }
  }

  /// Each put has another size than the last, since that is what every server's listing shows.
  void put() {
    const Bytes body(puts++ % 256);
    bucket->call({.method = "PUT", .body = body}, key, {}, purpose);
  }

  [[nodiscard]] bool is_stored() const { return bucket->open(key, {1}) != nullptr; }

  void renew() {
    const Clock::time_point begun = Clock::now();
    is_lost = !is_stored();
    if (is_lost) return;
    put();
    // A rival may have found the key dead just before that.
    if (LeaseWatch watch(purpose.shown); is_overdue()) is_lost = has_rival(neighbours(), watch);
    if (!is_lost) renewed = begun;
  }

  void renew_until_the_end() {
    const StopScope scope([&] {
      if (is_abandoned) throw Abandoned{};
    });
    while (!is_lost && ended.wait_for(kRenewalInterval) == std::future_status::timeout) {
      try {
        renew();
      } catch (...) {
        ++failed_renewals;
      }
    }
  }

  BucketPtr bucket;
  std::string folder;
  Terms terms;
  std::string key = join_key(folder, terms.new_name());
  Purpose purpose{"write", bucket->describe(folder)};
  pid_t process = getpid();
  std::size_t puts = 0;
  bool follows_crash = false;
  /// When the last put that succeeded began.
  std::atomic<Clock::time_point> renewed = Clock::now();
  std::atomic<int> failed_renewals = 0;
  std::atomic<bool> is_lost = false;
  std::atomic<bool> is_abandoned = false;
  std::promise<void> end;
  std::future<void> ended = end.get_future();
  /// Valid once the thread has been started, and ready when it has finished.
  std::future<void> renewing;
};

bool is_lease_key(std::string_view key) { return last_part(key).starts_with(kLeasePrefix); }

Lease::Lease(std::shared_ptr<State> state) : state_(std::move(state)) {}

Lease::~Lease() {
  if (!is_of_this_process()) return;
  bool is_removed = false;
  clean_up([&] {
    state_->end.set_value();
    // A renewal that is under way would bring the key back.
    if (state_->renewing.valid()) wait_or_stop(state_->renewing);
    state_->bucket->call({.method = "DELETE"}, state_->key, {}, state_->purpose);
    is_removed = true;
  });
  state_->is_abandoned = true;
  if (!is_removed) LeaseWatch::note_dead(state_->key);
}

std::shared_ptr<Lease> Lease::on_folder(const BucketPtr& bucket, const std::string& folder) {
  return take(bucket, folder, {std::string(kFolder)});
}

std::shared_ptr<Lease> Lease::on_numbers(const BucketPtr& bucket, const std::string& folder,
                                         const ClaimRequest& request) {
  if (request.ranges.empty()) return nullptr;
  const Terms terms{std::string(kNumbers), request.exclusive, request.ranges.front().first,
                    request.ranges.back().last};
  return take(bucket, folder, terms);
}

std::shared_ptr<Lease> Lease::on_key(const BucketPtr& bucket, const std::string& key) {
  return take(bucket, parent_key(key), {"key." + last_part(key)});
}

std::shared_ptr<Lease> Lease::take(const BucketPtr& bucket, const std::string& folder,
                                   const Terms& terms) {
  LeaseWatch watch(bucket->describe(folder));
  for (;;) {
    const auto state = std::make_shared<State>(bucket, folder, terms);
    std::shared_ptr<Lease> lease(new Lease(state));
    // The key is written before the listing, so of two rivals at least one sees the other.
    state->put();
    if (const DatedKeys others = state->neighbours(); !state->has_rival(others, watch)) {
      state->remove_dead(others, watch);
      const auto finished = std::make_shared<std::promise<void>>();
      state->renewing = finished->get_future();
      start_service_thread([state, finished] {
        state->renew_until_the_end();
        finished->set_value();
      });
      if (!terms.is_on_key()) bucket->note_lease(lease);
      return lease;
    }
    lease.reset();
    watch.pause();
    while (state->has_rival(state->neighbours(), watch)) watch.pause();
  }
}

bool Lease::holds() const { return state_->is_stored(); }

bool Lease::follows_crash() const { return state_->follows_crash; }

bool Lease::is_of_this_process() const { return state_->process == getpid(); }

void Lease::check_before_writing(const std::string& key) const {
  if (!state_->folder.empty() && !key.starts_with(state_->folder + '/')) return;
  const int failures = state_->failed_renewals;
  while (!state_->is_lost && state_->is_overdue()) {
    if (state_->failed_renewals != failures) fail_io("write", state_->purpose.shown, ETIMEDOUT);
    sleep_or_stop(kStopInterval);
  }
  if (state_->is_lost) {
    fail<StaleError>("another writer has taken over or removed {}", state_->purpose.shown);
  }
}

std::vector<ListedKey> Lease::keys_below() const {
  const Bucket& bucket = *state_->bucket;
  // The rewriting of an array holds a claim in the folder too.
  std::vector<std::string> own;
  for (const std::shared_ptr<Lease>& lease : bucket.leases()) own.push_back(lease->state_->key);
  LeaseWatch watch(state_->purpose.shown);
  std::vector<ListedKey> keys = bucket.list(state_->folder, true).keys;
  bool has_waited = false;
  for (const ListedKey& one : keys) {
    const std::string key = join_key(state_->folder, one.key);
    if (!is_lease_key(key) || std::ranges::count(own, key) != 0) continue;
    while (watch.any_alive(bucket.keys_starting(key), false)) watch.pause();
    bucket.remove(key);
    has_waited = true;
  }
  // Those who come later see this lease, and write nothing.
  if (has_waited) keys = bucket.list(state_->folder, true).keys;
  std::erase_if(keys, [](const ListedKey& one) { return is_lease_key(one.key); });
  return keys;
}

}  // namespace chunkwise::internal
