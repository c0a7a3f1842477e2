// How paths name the stores of another language.

#include <cerrno>
#include <map>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/threads/mutexes.hpp"
#include "store/bridge/bridge.hpp"
#include "store/files/file.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

struct Mounts {
  BriefMutex mutex;
  std::map<std::string, std::weak_ptr<Store>> stores;
  std::size_t sweep_at = 0;
  std::shared_ptr<const UrlOpener> opener;
};

/// Never destroyed, since the opener may belong to an interpreter that has ended by then.
Mounts& mounts() {
  static Mounts& instance = *new Mounts;
  return instance;
}

}  // namespace

Mount mount(std::shared_ptr<BridgedStore> store, const std::string& label) {
  const std::string url = fmt::format("{}://{}-{}", kMountScheme, label, unique_suffix());
  const StorePtr bridge = make_bridge(std::move(store), url);
  Mounts& all = mounts();
  const std::scoped_lock lock(all.mutex);
  if (all.stores.size() > all.sweep_at) {
    std::erase_if(all.stores, [](const auto& entry) { return entry.second.expired(); });
    all.sweep_at = 2 * all.stores.size() + 16;
  }
  all.stores[url] = bridge;
  return {url, bridge};
}

void set_url_opener(UrlOpener opener) {
  auto shared = std::make_shared<const UrlOpener>(std::move(opener));
  const std::scoped_lock lock(mounts().mutex);
  mounts().opener.swap(shared);
}

StoreAndKey internal::open_mounted_url(const std::string& url) {
  auto [name, key] = split_plain_url(url);
  const std::string root = fmt::format("{}://{}", kMountScheme, name);
  std::unique_lock lock(mounts().mutex);
  const auto found = mounts().stores.find(root);
  StorePtr store = found != mounts().stores.end() ? found->second.lock() : nullptr;
  lock.unlock();
  if (store) return {std::move(store), std::move(key)};
  throw IoError(fmt::format("cannot open {}: it is in a Python store that this process does not "
                            "have open. Paths and pickles leave a store out, as it may hold "
                            "credentials; open it here, or compute the array first",
                            url),
                ENOENT);
}

std::optional<StoreAndKey> internal::open_bridged_url(const std::string& url) {
  std::unique_lock lock(mounts().mutex);
  const std::shared_ptr<const UrlOpener> opener = mounts().opener;
  lock.unlock();
  if (!opener) return std::nullopt;
  const auto [host, key] = split_plain_url(url);
  const std::string whole = join_key(host, key);
  check_prefix(whole);
  return StoreAndKey{make_bridge((*opener)(url), url.substr(0, url.find("://") + 3)), whole};
}

}  // namespace chunkwise
