#include "store/copying.hpp"

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <utility>
#include <vector>

#include "chunkwise/error.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

/// Sorted, and without the prefix. Empty folders may be among them.
std::vector<std::string> keys_below(const Store& store, const std::string& prefix) {
  std::vector<std::string> keys;
  if (auto all = store.list_all(prefix, SIZE_MAX)) {
    for (ListedKey& one : *all) {
      if (!one.key.starts_with(kTemporaryPrefix)) keys.push_back(std::move(one.key));
    }
  } else {
    for (std::vector<std::string> waiting = store.list(prefix); !waiting.empty();) {
      std::string key = std::move(waiting.back());
      waiting.pop_back();
      const std::vector<std::string> names = store.list(join_key(prefix, key));
      for (const std::string& name : names) waiting.push_back(join_key(key, name));
      if (names.empty()) keys.push_back(std::move(key));
    }
  }
  std::ranges::sort(keys);
  return keys;
}

}  // namespace

void copy_value(const Store& from, const std::string& from_key, Store& to,
                const std::string& to_key) {
  std::unique_ptr<Value> value;
  try {
    value = from.open(from_key);
  } catch (const IoError& error) {
    if (error.code() != EISDIR) throw;
  }
  if (!value) return;
  const std::unique_ptr<Upload> upload = to.upload(to_key);
  Bytes buffer;
  for (std::uint64_t done = 0; done < value->size(); done += buffer.size()) {
    buffer.resize(std::min<std::uint64_t>(value->size() - done, 2 * kMiB));
    value->read(done, buffer);
    const ByteView part = buffer;
    upload->append({&part, 1});
  }
  upload->commit();
}

void copy_absent_keys(const Store& from, const std::string& prefix, Store& to,
                      const std::function<bool(const std::string&)>& is_wanted) {
  std::vector<std::string> keys;
  std::ranges::set_difference(keys_below(from, prefix), keys_below(to, ""),
                              std::back_inserter(keys));
  std::erase_if(keys, std::not_fn(is_wanted));
  if (keys.empty()) return;
  const std::size_t lanes = std::min<std::size_t>(from.is_remote() ? 8 : 1, keys.size());
  for_each_concurrently(lanes, [&](std::size_t lane) {
    for (std::size_t i = lane; i < keys.size(); i += lanes) {
      check_stop();
      copy_value(from, join_key(prefix, keys[i]), to, keys[i]);
    }
  });
}

}  // namespace chunkwise::internal
