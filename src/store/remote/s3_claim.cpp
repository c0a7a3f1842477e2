#include "store/remote/s3_claim.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <sstream>
#include <utility>

#include "base/fail.hpp"
#include "base/per_process.hpp"
#include "store/background.hpp"
#include "store/file.hpp"
#include "store/remote/s3_stage.hpp"

namespace chunkwise::internal {

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kRenewal{5};
constexpr std::chrono::seconds kExpiry{30};

/// What a claim's name says: "exclusive-1-8-9f3a..." or "shared-1-8-9f3a...".
struct Terms {
  bool exclusive = false;
  std::int64_t first = 0;
  std::int64_t last = -1;

  static Terms named(std::string name) {
    std::ranges::replace(name, '-', ' ');
    Terms terms;
    std::string kind;
    std::istringstream(name) >> kind >> terms.first >> terms.last;
    terms.exclusive = kind == "exclusive";
    return terms;
  }

  [[nodiscard]] std::string new_name() const {
    return fmt::format("{}-{}-{}-{}", exclusive ? "exclusive" : "shared", first, last,
                       unique_suffix());
  }

  [[nodiscard]] bool conflicts_with(const Terms& other) const {
    return (exclusive || other.exclusive) && first <= other.last && other.first <= last;
  }
};

/// The claims that this process has failed to remove. It need not wait for those to expire.
class Unremoved {
 public:
  void add(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    names_.insert(name);
  }
  bool take(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    return names_.erase(name) != 0;
  }

 private:
  std::mutex mutex_;
  std::set<std::string> names_;
};

/// Keeps a key alive. A listing shows sizes, so each renewal gives it another one.
class Renewal {
 public:
  Renewal(BucketPtr bucket, std::string key) : bucket_(std::move(bucket)), key_(std::move(key)) {}

  void run() {
    const StopScope scope([this] {
      if (ended_) throw Abandoned{};
    });
    std::unique_lock lock(mutex_);
    for (std::size_t count = 1; !wake_.wait_for(lock, kRenewal, [&] { return ended_.load(); });
         ++count) {
      try {
        if (!bucket_->open(key_, {1})) return;
        bucket_->put(key_, Bytes(1 + count % 1000));
      } catch (...) {  // NOLINT(bugprone-empty-catch): the holder finds out if the claim expires
      }
    }
  }

  /// Returns once no renewal is under way.
  void end() {
    ended_ = true;
    const std::scoped_lock lock(mutex_);
    wake_.notify_all();
  }

 private:
  BucketPtr bucket_;
  std::string key_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<bool> ended_ = false;
};

class S3Claim final : public Claim {
 public:
  S3Claim(BucketPtr bucket, const std::string& prefix)
      : bucket_(std::move(bucket)),
        shown_(bucket_->describe(prefix)),
        folder_(join_key(prefix, std::string(kTemporaryPrefix) + "claims")) {}
  S3Claim(const S3Claim&) = delete;
  S3Claim& operator=(const S3Claim&) = delete;

  ~S3Claim() override {
    if (renewal_) renewal_->end();
    withdraw();
  }

  /// The key is written before the listing, so of two rivals at least one sees the other.
  void take(const Terms& terms) {
    terms_ = terms;
    for (int tries = 0;;) {
      name_ = terms_.new_name();
      bucket_->call({.method = "PUT"}, key_of(name_), {}, {"write", shown_});
      if (!has_rival()) break;
      withdraw();
      do {
        std::random_device device;
        sleep_or_stop(std::chrono::milliseconds(device() % (16U << std::min(tries++, 6))));
      } while (has_rival());
    }
    renewal_ = std::make_shared<Renewal>(bucket_, key_of(name_));
    start_service_thread([renewal = renewal_] { renewal->run(); });
  }

  /// Replacing or removing what is below the prefix removes the key too.
  [[nodiscard]] bool holds() const override {
    return name_.empty() || bucket_->open(key_of(name_), {1}) != nullptr;
  }
  [[nodiscard]] bool follows_crash() const override { return follows_crash_; }

 private:
  struct Sighting {
    std::uint64_t size;
    Clock::time_point since;
  };

  [[nodiscard]] std::string key_of(const std::string& name) const {
    return join_key(folder_, name);
  }

  void withdraw() {
    if (name_.empty()) return;
    bool is_removed = false;
    clean_up([&] {
      bucket_->remove(key_of(name_));
      is_removed = true;
    });
    if (!is_removed) per_process<Unremoved>().add(name_);
    name_.clear();
  }

  bool has_expired(const ListedKey& claim) {
    const Sighting now{claim.size, Clock::now()};
    Sighting& first = sightings_.try_emplace(claim.key, now).first->second;
    if (first.size != now.size) first = now;
    return now.since - first.since > kExpiry;
  }

  /// Removes the dead claims that it meets.
  bool has_rival() {
    bool found = false;
    for (const ListedKey& claim : bucket_->list(folder_, true).keys) {
      if (claim.key == name_) continue;
      const Terms other = Terms::named(claim.key);
      const bool conflicts = terms_.conflicts_with(other);
      // What the holder of the number 0 has left is for its next holder to find.
      if (other.first == 0 && terms_.first != 0 && !conflicts) continue;
      if (per_process<Unremoved>().take(claim.key) || (conflicts && has_expired(claim))) {
        bucket_->remove(key_of(claim.key));
        follows_crash_ = follows_crash_ || (other.first == 0 && terms_.first == 0);
      } else {
        found = found || conflicts;
      }
    }
    return found;
  }

  BucketPtr bucket_;
  std::string shown_;
  std::string folder_;
  Terms terms_;
  /// Empty while it has no key.
  std::string name_;
  std::map<std::string, Sighting> sightings_;
  std::shared_ptr<Renewal> renewal_;
  bool follows_crash_ = false;
};

}  // namespace

std::unique_ptr<Claim> claim_on_s3(BucketPtr bucket, const std::string& prefix,
                                   const ClaimRequest& request) {
  auto claim = std::make_unique<S3Claim>(std::move(bucket), prefix);
  if (!request.ranges.empty()) {
    claim->take({request.exclusive, request.ranges.front().first, request.ranges.back().last});
  }
  return claim;
}

}  // namespace chunkwise::internal
