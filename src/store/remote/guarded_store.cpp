#include "store/remote/guarded_store.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "chunkwise/error.hpp"
#include "store/remote/ranged_value.hpp"
#include "store/revision.hpp"

namespace chunkwise::internal {

namespace {

class GuardedValue final : public Value {
 public:
  explicit GuardedValue(std::unique_ptr<Value> value) : value_(std::move(value)) {}

  [[nodiscard]] std::uint64_t size() const override { return value_->size(); }

  void read(std::uint64_t offset, MutableBytes out) const override {
    try {
      value_->read(offset, out);
    } catch (const StaleError&) {
      throw Conflict{};
    }
  }

 private:
  std::unique_ptr<Value> value_;
};

class GuardedStore final : public Store {
 public:
  GuardedStore(StorePtr store, BucketPtr bucket, std::vector<std::string> keys)
      : store_(std::move(store)), bucket_(std::move(bucket)), keys_(std::move(keys)) {}

  [[nodiscard]] std::unique_ptr<Value> open(const std::string& key) const override {
    return open_for(key, kUsualFirstRead);
  }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead first) const override {
    std::unique_ptr<Value> value = store_->open_for(key, first);
    if (std::ranges::count(keys_, key) == 0) return value;
    const std::scoped_lock lock(mutex_);
    conditions_.try_emplace(key, Bucket::condition_for(value.get()));
    return value ? std::make_unique<GuardedValue>(std::move(value)) : nullptr;
  }

  /// What has not been read has nothing to undo.
  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    const auto condition = conditions_.extract(key);
    if (std::ranges::count(keys_, key) == 0) return store_->upload(key);
    return bucket_->upload(key, condition ? condition.mapped() : "");
  }

  [[nodiscard]] std::unique_ptr<Stage> stage(const std::string& prefix) override {
    return store_->stage(prefix);
  }
  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    return store_->list(prefix);
  }
  [[nodiscard]] std::optional<std::vector<ListedKey>> list_all(const std::string& prefix,
                                                               std::size_t enough) const override {
    return store_->list_all(prefix, enough);
  }
  void erase(const std::string& key) override { store_->erase(key); }
  [[nodiscard]] std::string describe(const std::string& key) const override {
    return store_->describe(key);
  }
  [[nodiscard]] bool is_remote() const override { return true; }

 private:
  StorePtr store_;
  BucketPtr bucket_;
  std::vector<std::string> keys_;
  mutable std::mutex mutex_;
  /// For each key that has been opened, the header which asks that it is still the same.
  mutable std::map<std::string, std::string> conditions_;
};

}  // namespace

StorePtr make_guarded_store(StorePtr store, BucketPtr bucket, std::vector<std::string> keys) {
  return std::make_shared<GuardedStore>(std::move(store), std::move(bucket), std::move(keys));
}

}  // namespace chunkwise::internal
