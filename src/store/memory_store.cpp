#include "store/memory_store.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>
#include <utility>

#include "store/files/file.hpp"

namespace chunkwise::internal {

namespace {

using Values = std::map<std::string, std::shared_ptr<const Bytes>>;

class MemoryValue final : public Value {
 public:
  explicit MemoryValue(std::shared_ptr<const Bytes> bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] std::uint64_t size() const override { return bytes_->size(); }

  void read(std::uint64_t offset, MutableBytes out) const override {
    check_range(offset, out.size());
    std::ranges::copy(ByteView(*bytes_).subspan(offset, out.size()), out.begin());
  }

 private:
  std::shared_ptr<const Bytes> bytes_;
};

class MemoryStore final : public Store {
 public:
  [[nodiscard]] StoreTraits traits() const override {
    return {.writes = true, .lists = true, .renames = true};
  }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead /*first*/) const override {
    check_key(key);
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : std::make_unique<MemoryValue>(found->second);
  }

  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key) override {
    check_key(key);
    return std::make_unique<MemoryUpload>(*this, key);
  }

  [[nodiscard]] std::unique_ptr<Stage> stage(const std::string& prefix) override {
    check_key(prefix);
    return std::make_unique<MemoryStage>(*this, prefix);
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    check_prefix(prefix);
    const std::scoped_lock lock(mutex_);
    return names_below(values_, prefix);
  }

  void erase(const std::string& key) override {
    check_key(key);
    const std::scoped_lock lock(mutex_);
    values_.erase(key);
    const auto [first, last] = below(key);
    values_.erase(first, last);
  }

  [[nodiscard]] std::string describe(const std::string& key) const override {
    return join_key(name_, key);
  }

 private:
  class MemoryUpload final : public Upload {
   public:
    MemoryUpload(MemoryStore& store, std::string key) : store_(store), key_(std::move(key)) {}

    void append(std::span<const ByteView> parts) override {
      for (const ByteView part : parts) bytes_.insert(bytes_.end(), part.begin(), part.end());
    }

    void commit() override {
      const std::scoped_lock lock(store_.mutex_);
      store_.values_[key_] = std::make_shared<const Bytes>(std::move(bytes_));
    }

   private:
    MemoryStore& store_;
    std::string key_;
    Bytes bytes_;
  };

  class MemoryStage final : public Stage {
   public:
    MemoryStage(MemoryStore& target, std::string prefix)
        : target_(target), prefix_(std::move(prefix)) {}

    [[nodiscard]] StorePtr store() const override { return staged_; }

    void commit(bool replace) override {
      const std::scoped_lock lock(target_.mutex_, staged_->mutex_);
      const auto [first, last] = target_.below(prefix_);
      if (first != last && !replace) fail_io("create", target_.describe(prefix_), EEXIST);
      target_.values_.erase(first, last);
      for (auto& [key, bytes] : staged_->values_) target_.values_[join_key(prefix_, key)] = bytes;
    }

   private:
    MemoryStore& target_;
    std::string prefix_;
    std::shared_ptr<MemoryStore> staged_ = std::make_shared<MemoryStore>();
  };

  std::pair<Values::iterator, Values::iterator> below(const std::string& prefix) {
    // '0' follows '/'.
    return {values_.lower_bound(prefix + '/'), values_.lower_bound(prefix + '0')};
  }

  std::string name_ = "memory://" + unique_suffix();
  mutable std::mutex mutex_;
  Values values_;
};

}  // namespace

StorePtr make_memory_store() { return std::make_shared<MemoryStore>(); }

}  // namespace chunkwise::internal
