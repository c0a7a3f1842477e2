#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <filesystem>
#include <map>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/fail.hpp"
#include "store/background.hpp"
#include "store/bridge/bridge.hpp"
#include "store/copying.hpp"
#include "store/directory_store.hpp"
#include "store/files/file.hpp"
#include "store/files/local_path.hpp"
#include "store/files/unsynced.hpp"
#include "store/key_order.hpp"
#include "store/memory_store.hpp"
#include "store/upload_queue.hpp"

namespace chunkwise::internal {

namespace {

using Keys = std::vector<std::string>;

/// Where keys of a stage lie.
struct Shelf {
  StorePtr store;
  std::string prefix{};
};

/// A stage's store. It has the traits and the name of the target, and knows all of its keys.
class ShelvedKeys final : public Store {
 public:
  ShelvedKeys(const Shelf& target, Shelf values, Shelf metadata)
      : traits_(target.store->traits()),
        shown_(target.store->describe(target.prefix)),
        values_(std::move(values)),
        metadata_(std::move(metadata)) {}

  [[nodiscard]] StoreTraits traits() const override { return traits_; }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead first) const override {
    if (const std::scoped_lock lock(mutex_); !keys_.contains(key)) return nullptr;
    return shelf_of(key).store->open_for(join_key(shelf_of(key).prefix, key), first);
  }

  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key) override {
    check_key(key);
    if (traits_.holds_only_nodes && is_entrance(key) && last_part(key) != "zarr.json") {
      fail<ValueError>("cannot write {}: its store holds only Zarr v3", shown_);
    }
    std::unique_lock lock(mutex_);
    keys_[key] = true;
    lock.unlock();
    return shelf_of(key).store->upload(join_key(shelf_of(key).prefix, key));
  }

  [[nodiscard]] Keys list(const std::string& prefix) const override {
    const std::scoped_lock lock(mutex_);
    return names_below(keys_, prefix);
  }

  [[nodiscard]] std::string describe(const std::string& key) const override {
    return join_key(shown_, key);
  }

  std::string share() override {
    fail<ValueError>("ranks cannot share a save to {}, which is in a Python store", shown_);
  }

  [[nodiscard]] Keys keys() const {
    const std::scoped_lock lock(mutex_);
    const auto keys = std::views::keys(keys_);
    return {keys.begin(), keys.end()};
  }

 private:
  [[nodiscard]] const Shelf& shelf_of(const std::string& key) const {
    return is_metadata(key) ? metadata_ : values_;
  }

  StoreTraits traits_;
  std::string shown_;
  Shelf values_;
  Shelf metadata_;
  mutable std::mutex mutex_;
  std::map<std::string, bool> keys_;
};

void upload_in_order(const Store& from, const Keys& keys, const Shelf& target) {
  std::vector<Keys> waves = in_waves(keys);
  if (target.store->traits().holds_only_nodes) std::ranges::reverse(waves);
  for (const Keys& wave : waves) {
    UploadQueue uploads(*target.store);
    for (const std::string& key : wave) {
      const std::unique_ptr<Value> value = from.open(key);
      if (!value) fail_io("read", from.describe(key), ENOENT);
      // The upload and the store each have a copy.
      uploads.add(2 * static_cast<std::int64_t>(value->size()), [&from, &key, &target] {
        copy_value(from, key, *target.store, join_key(target.prefix, key));
      });
    }
    uploads.finish();
  }
}

/// For a place that is vacant.
class NewKeys final : public Stage {
 public:
  explicit NewKeys(Shelf target)
      : target_(std::move(target)),
        holds_metadata_back_(!target_.store->traits().holds_only_nodes),
        staged_(std::make_shared<ShelvedKeys>(
            target_, target_, holds_metadata_back_ ? Shelf{make_memory_store()} : target_)) {}
  NewKeys(const NewKeys&) = delete;
  NewKeys& operator=(const NewKeys&) = delete;

  ~NewKeys() override {
    if (is_committed_) return;
    try {
      const StopScope uninterrupted([] {});
      const std::vector<Keys> waves = in_waves(staged_->keys());
      for (const Keys& wave : std::views::reverse(waves)) {
        target_.store->for_each(wave.size(), [&](std::size_t i) {
          target_.store->erase(join_key(target_.prefix, wave[i]));
        });
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): the failure that led here says more
    }
  }

  [[nodiscard]] StorePtr store() const override { return staged_; }

  void commit(bool /*replace*/) override {
    Keys held = staged_->keys();
    std::erase_if(held, std::not_fn(is_metadata));
    if (holds_metadata_back_) upload_in_order(*staged_, held, target_);
    is_committed_ = true;
  }

 private:
  Shelf target_;
  bool holds_metadata_back_;
  std::shared_ptr<ShelvedKeys> staged_;
  bool is_committed_ = false;
};

/// For a place that holds keys, which the result may be computed from.
class Replacement final : public Stage {
 public:
  explicit Replacement(Shelf target) : target_(std::move(target)) {
    // Credentials that may remove but not write must fail before anything is removed.
    if (!target_.store->traits().holds_only_nodes) {
      const std::string probe =
          join_key(target_.prefix, std::string(kTemporaryPrefix) + unique_suffix());
      target_.store->put(probe, {});
      target_.store->erase(probe);
    }
    // Other users share the folder for temporary files.
    std::filesystem::create_directory(folder_);
    std::filesystem::permissions(folder_, std::filesystem::perms::owner_all);
    const Shelf local{make_directory_store(folder_)};
    staged_ = std::make_shared<ShelvedKeys>(target_, local, local);
  }

  [[nodiscard]] StorePtr store() const override { return staged_; }

  void commit(bool replace) override {
    const std::string shown = staged_->describe("");
    if (!replace) fail_io("create", shown, EEXIST);
    // From here on the folder may be the only copy, so it must outlast a failure or a kill.
    const std::string kept = fmt::format("{}/chunkwise-result-{}", root_, unique_suffix());
    std::error_code error;
    std::filesystem::rename(folder_, kept, error);
    if (error) fail_io("create", kept, error.value());
    const StopScope uninterrupted([] {});
    try {
      target_.store->erase(target_.prefix);
      upload_in_order(*make_directory_store(kept), staged_->keys(), target_);
    } catch (const std::exception&) {
      std::throw_with_nested(
          IoError(fmt::format("replacing {} has failed midway; the whole result is kept at {}",
                              shown, kept),
                  EIO));
    }
    std::filesystem::remove_all(kept, error);
  }

 private:
  Shelf target_;
  std::string root_ = std::filesystem::absolute(temporary_root());
  std::shared_ptr<const HiddenPath> scratch_ = make_scratch_folder(root_);
  std::string folder_ = scratch_->path() + "/result";
  UnsyncedFolder unsynced_{folder_};
  std::shared_ptr<ShelvedKeys> staged_;
};

}  // namespace

std::unique_ptr<Stage> make_bridge_stage(StorePtr store, const std::string& prefix) {
  const auto some = store->list_all(prefix, 1);
  // Some stores list nothing of what they hold, and old chunks must not show through the new.
  const bool is_empty =
      some && some->empty() &&
      std::ranges::none_of(std::array{"zarr.json", ".zarray", ".zgroup"}, [&](const char* name) {
        return store->open(join_key(prefix, name)) != nullptr;
      });
  Shelf target{std::move(store), prefix};
  if (is_empty) return std::make_unique<NewKeys>(std::move(target));
  return std::make_unique<Replacement>(std::move(target));
}

}  // namespace chunkwise::internal
