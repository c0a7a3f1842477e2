#include "store/fetched_store.hpp"

#include <exception>
#include <map>
#include <utility>

#include "chunkwise/error.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

class FetchedStore final : public Store {
 public:
  FetchedStore(StorePtr store, const std::vector<std::string>& keys) : store_(std::move(store)) {
    for (const std::string& key : keys) outcomes_.try_emplace(key);
    for_each_concurrently(keys.size(), [&](std::size_t i) {
      Outcome& outcome = outcomes_.at(keys[i]);
      try {
        outcome.value = store_->open(keys[i]);
      } catch (const IoError&) {
        outcome.failure = std::current_exception();
      }
    });
  }

  [[nodiscard]] std::unique_ptr<Value> open(const std::string& key) const override {
    auto found = outcomes_.extract(key);
    if (!found) return store_->open(key);
    if (found.mapped().failure) std::rethrow_exception(found.mapped().failure);
    return std::move(found.mapped().value);
  }

  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key) override {
    return store_->upload(key);
  }
  [[nodiscard]] std::unique_ptr<Stage> stage(const std::string& prefix) override {
    return store_->stage(prefix);
  }
  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    return store_->list(prefix);
  }
  void erase(const std::string& key) override { store_->erase(key); }
  [[nodiscard]] std::string describe(const std::string& key) const override {
    return store_->describe(key);
  }

 private:
  struct Outcome {
    std::unique_ptr<Value> value;
    std::exception_ptr failure;
  };

  StorePtr store_;
  mutable std::map<std::string, Outcome> outcomes_;
};

}  // namespace

StorePtr with_keys_fetched(StorePtr store, const std::vector<std::string>& keys) {
  return std::make_shared<FetchedStore>(std::move(store), keys);
}

}  // namespace chunkwise::internal
