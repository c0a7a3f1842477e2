#include "store/remote/s3_stage.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/fail.hpp"
#include "store/background.hpp"
#include "store/key_order.hpp"
#include "store/memory_store.hpp"
#include "store/remote/lease.hpp"

namespace chunkwise::internal {

namespace {

using Keys = std::vector<std::string>;

void for_each_key(const Keys& keys, const std::function<void(const std::string&)>& job) {
  for_each_concurrently(keys.size(), [&](std::size_t i) { job(keys[i]); });
}

/// A stage's store. It knows all of its keys, and keeps the metadata in memory.
class StagedKeys final : public Store {
 public:
  StagedKeys(BucketPtr bucket, std::string folder, std::string shown)
      : bucket_(std::move(bucket)), folder_(std::move(folder)), shown_(std::move(shown)) {}

  [[nodiscard]] StoreTraits traits() const override { return kBucketTraits; }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead first) const override {
    if (is_metadata(key)) return metadata_->open(key);
    std::unique_lock lock(mutex_);
    if (!keys_.contains(key)) return nullptr;
    lock.unlock();
    return bucket_->open(join_key(folder_, key), first);
  }

  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key) override {
    check_key(key);
    const std::scoped_lock lock(mutex_);
    keys_[key] = true;
    return is_metadata(key) ? metadata_->upload(key) : bucket_->upload(join_key(folder_, key));
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    const std::scoped_lock lock(mutex_);
    return names_below(keys_, prefix);
  }

  [[nodiscard]] std::string describe(const std::string& key) const override {
    return join_key(shown_, key);
  }

  std::string share() override {
    shared_ = true;
    return bucket_->describe(folder_);
  }

  /// Learns of the values that other processes have written. Claims and their folders are not such.
  void adopt_shared_keys() {
    if (!shared_) return;
    const std::vector<ListedKey> found = bucket_->list(folder_, true).keys;
    const std::scoped_lock lock(mutex_);
    for (const ListedKey& one : found) {
      if (!one.key.starts_with(kTemporaryPrefix)) keys_[one.key] = true;
    }
  }

  [[nodiscard]] Keys keys() const {
    const std::scoped_lock lock(mutex_);
    const auto keys = std::views::keys(keys_);
    return {keys.begin(), keys.end()};
  }

  void write_metadata(const std::string& folder) const {
    Keys held = keys();
    std::erase_if(held, std::not_fn(is_metadata));
    for (const Keys& wave : in_waves(held)) {
      for_each_key(wave, [&](const std::string& key) {
        const std::unique_ptr<Value> value = metadata_->open(key);
        if (!value) return;
        const std::string text = value->text();
        bucket_->put(join_key(folder, key), std::as_bytes(std::span(text)));
      });
    }
  }

 private:
  BucketPtr bucket_;
  std::string folder_;
  std::string shown_;
  StorePtr metadata_ = make_memory_store();
  mutable std::mutex mutex_;
  std::map<std::string, bool> keys_;
  bool shared_ = false;
};

class S3Stage final : public Stage {
 public:
  S3Stage(BucketPtr bucket, std::string target)
      : bucket_(std::move(bucket)),
        target_(std::move(target)),
        lease_(Lease::on_folder(bucket_, target_)) {}
  S3Stage(const S3Stage&) = delete;
  S3Stage& operator=(const S3Stage&) = delete;

  ~S3Stage() override {
    if (keeps_all_) return;
    // Without the claim, another save has taken the place, and the keys are its own.
    clean_up([&] {
      if (!holds_claim()) return;
      if (staged_) remove_staged();
      bucket_->remove(join_key(target_, claim_));
    });
  }

  /// The claim marks what a killed save leaves.
  void begin() {
    const Purpose purpose{"write", bucket_->describe(target_)};
    // The lease keeps other saves away, so the listing need not wait for the claim.
    const auto found = std::make_shared<std::vector<ListedKey>>();
    const Errands errands;
    const std::shared_future<void> listed =
        errands.start([found, bucket = bucket_, target = target_] {
          *found = bucket->list(target, true, 100).keys;
        });
    bucket_->call({.method = "PUT"}, join_key(target_, claim_), {}, purpose);
    wait_or_stop(listed);
    listed.get();
    const bool is_alone = std::ranges::all_of(*found, [&](const ListedKey& one) {
      return one.key == claim_ || one.key.starts_with(kLeasePrefix);
    });
    folder_ = is_alone ? target_ : join_key(target_, claim_ + ".new");
    staged_ = std::make_shared<StagedKeys>(bucket_, folder_, purpose.shown);
  }

  [[nodiscard]] StorePtr store() const override { return staged_; }

  void commit(bool replace) override {
    if (!holds_claim()) {
      fail<StaleError>("{} was replaced or removed as it was being saved", staged_->describe(""));
    }
    staged_->write_metadata(folder_);
    if (folder_ != target_) move_into_place(replace);
    keeps_all_ = true;
    clean_up([&] {
      if (folder_ != target_) remove_staged();
      bucket_->remove(join_key(target_, claim_));
      if (follows_killed_save_) bucket_->abort_uploads(target_);
    });
    lease_.reset();
  }

 private:
  [[nodiscard]] bool holds_claim() const {
    return bucket_->open(join_key(target_, claim_), {1}) != nullptr;
  }

  void remove_staged() const {
    staged_->adopt_shared_keys();
    remove_in_order(*bucket_, folder_, staged_->keys());
  }

  void move_into_place(bool replace) {
    staged_->adopt_shared_keys();
    const std::string hidden = claim_ + ".new/";
    Keys old;
    std::vector<ListedKey> fresh;
    for (const ListedKey& one : lease_->keys_below()) {
      if (!one.key.starts_with(claim_)) old.push_back(one.key);
      if (one.key.starts_with(hidden) && !is_metadata(one.key)) fresh.push_back(one);
    }
    if (!old.empty() && !replace) fail_io("create", bucket_->describe(target_), EEXIST);
    if (std::ssize(fresh) != std::ranges::count_if(staged_->keys(), std::not_fn(is_metadata))) {
      fail<StaleError>("parts of {} were removed as it was being saved", staged_->describe(""));
    }
    follows_killed_save_ = std::ranges::any_of(
        old, [](const std::string& key) { return last_part(key).starts_with(kTemporaryPrefix); });
    // From here on the hidden folder may be the only copy, so an interrupt has to wait.
    keeps_all_ = true;
    const StopScope uninterrupted([] {});
    try {
      remove_in_order(*bucket_, target_, old);
      for_each_concurrently(fresh.size(), [&](std::size_t i) {
        bucket_->copy({join_key(target_, fresh[i].key), fresh[i].size},
                      join_key(target_, fresh[i].key.substr(hidden.size())));
      });
      staged_->write_metadata(target_);
    } catch (const IoError& error) {
      throw IoError(fmt::format("{}; the whole result is kept at {}", error.what(),
                                bucket_->describe(folder_)),
                    error.code());
    }
  }

  BucketPtr bucket_;
  std::string target_;
  std::shared_ptr<Lease> lease_;
  std::string claim_ = std::string(kTemporaryPrefix) + unique_suffix();
  /// Where the values are written.
  std::string folder_;
  std::shared_ptr<StagedKeys> staged_;
  bool keeps_all_ = false;
  bool follows_killed_save_ = false;
};

using Clock = std::chrono::steady_clock;

/// When this thread's cleaning last got on.
thread_local Clock::time_point last_progress;

}  // namespace

std::unique_ptr<Stage> make_s3_stage(BucketPtr bucket, const std::string& prefix) {
  auto stage = std::make_unique<S3Stage>(std::move(bucket), prefix);
  stage->begin();
  return stage;
}

void remove_in_order(const Bucket& bucket, const std::string& prefix, const Keys& keys) {
  const std::vector<Keys> waves = in_waves(keys);
  for (const Keys& wave : std::views::reverse(waves)) {
    for_each_key(wave, [&](const std::string& key) {
      bucket.remove(join_key(prefix, key));
      last_progress = Clock::now();
    });
  }
}

void clean_up(const std::function<void()>& step) noexcept {
  try {
    last_progress = Clock::now();
    const StopScope scope([] {
      if (Clock::now() - last_progress > std::chrono::seconds(10)) throw Abandoned{};
    });
    step();
  } catch (...) {  // NOLINT(bugprone-empty-catch): what is left is marked as unfinished
  }
}

}  // namespace chunkwise::internal
