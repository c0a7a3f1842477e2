#include "store/bridge/bridge.hpp"

#include <algorithm>
#include <cerrno>
#include <ranges>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "store/background.hpp"
#include "store/directory_store.hpp"
#include "store/key_order.hpp"

namespace chunkwise::internal {

namespace {

/// Whether the key is that of a Zarr v3 node's metadata, or of a chunk.
bool is_node_key(std::string key) {
  const std::string name = last_part(key);
  if (name == "zarr.json") return true;
  // The store is to refuse a chunk in another encoding itself, which must not pass for absent.
  const bool has_dots = name.find('.') != std::string::npos;
  if (has_dots && name.find_first_not_of("c0123456789.") == std::string::npos) return true;
  while (!key.empty() && last_part(key).find_first_not_of("0123456789") == std::string::npos) {
    key = parent_key(key);
  }
  return last_part(key) == "c";
}

class BridgedUpload final : public Upload {
 public:
  BridgedUpload(std::shared_ptr<BridgedStore> store, std::string key)
      : store_(std::move(store)), key_(std::move(key)) {}

  void append(std::span<const ByteView> parts) override {
    for (const ByteView part : parts) bytes_.insert(bytes_.end(), part.begin(), part.end());
  }

  void commit() override {
    check_stop();
    store_->put(key_, bytes_);
  }

 private:
  std::shared_ptr<BridgedStore> store_;
  std::string key_;
  Bytes bytes_;
};

class Bridge final : public Store, public std::enable_shared_from_this<Bridge> {
 public:
  Bridge(std::shared_ptr<BridgedStore> store, std::string root)
      : store_(std::move(store)), own_(store_->traits()), root_(std::move(root)) {}

  [[nodiscard]] StoreTraits traits() const override {
    return {.writes = own_.writes && own_.lists,
            .lists = own_.lists,
            .has_latency = true,
            .may_refuse = true,
            .lists_coarsely = true,
            .holds_only_nodes = own_.holds_only_nodes};
  }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead first) const override {
    check_key(key);
    if (!can_hold(key)) return nullptr;
    check_stop();
    if (auto part = own_.has_file_parts ? store_->file_part(key) : std::nullopt) {
      return open_file_part(std::move(*part), first);
    }
    return open_bridged_value(store_, key, describe(key), first);
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    check_prefix(prefix);
    if (!own_.lists) {
      throw IoError(fmt::format("cannot list {}: its store has no listings", describe(prefix)),
                    ENOTSUP);
    }
    std::set<std::string> names;
    for (std::string& name : store_->names(prefix)) {
      if (is_key(name) && !name.starts_with(kTemporaryPrefix)) names.insert(std::move(name));
    }
    return {names.begin(), names.end()};
  }

  [[nodiscard]] std::optional<std::vector<ListedKey>> list_all(const std::string& prefix,
                                                               std::size_t enough) const override {
    check_prefix(prefix);
    if (!own_.lists) return std::nullopt;
    std::vector<ListedKey> keys;
    for (std::string& key : store_->keys(prefix, enough)) {
      if (is_key(key)) keys.push_back({std::move(key), 0});
    }
    return keys;
  }

  [[nodiscard]] std::string describe(const std::string& key) const override {
    return join_key(root_, key);
  }
  [[nodiscard]] std::string identify(const std::string& key) const override {
    std::string identity = join_key(own_.identity, key);
    if (identity.size() > 1 && identity.ends_with('/')) identity.pop_back();
    return identity.starts_with('/') ? make_directory_store(identity)->identify("") : identity;
  }

  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key) override {
    check_writable();
    check_key(key);
    if (!can_hold(key)) {
      fail<ValueError>("cannot write {}: its store holds only Zarr v3", describe(key));
    }
    return std::make_unique<BridgedUpload>(store_, key);
  }

  [[nodiscard]] std::unique_ptr<Stage> stage(const std::string& prefix) override {
    check_writable();
    check_prefix(prefix);
    return make_bridge_stage(shared_from_this(), prefix);
  }

  /// It also takes the root. The metadata goes first, so that a half-removed array never opens.
  void erase(const std::string& key) override {
    check_writable();
    check_prefix(key);
    std::vector<std::string> keys = store_->keys(key, SIZE_MAX);
    if (keys.empty() && !key.empty() && can_hold(key)) store_->remove(key);
    const std::vector<std::vector<std::string>> waves = in_waves(keys);
    for (const std::vector<std::string>& wave : std::views::reverse(waves)) {
      for_each(wave.size(), [&](std::size_t i) { store_->remove(join_key(key, wave[i])); });
    }
  }

 private:
  [[nodiscard]] bool can_hold(const std::string& key) const {
    return !own_.holds_only_nodes || is_node_key(key);
  }

  std::shared_ptr<BridgedStore> store_;
  BridgedStore::Traits own_;
  std::string root_;
};

}  // namespace

StorePtr make_bridge(std::shared_ptr<BridgedStore> store, std::string root) {
  return std::make_shared<Bridge>(std::move(store), std::move(root));
}

}  // namespace chunkwise::internal
