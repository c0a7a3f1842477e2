#include "store/copying.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <iterator>
#include <utility>
#include <vector>

#include "chunkwise/error.hpp"
#include "store/background.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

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

void copy_to_file(const Store& store, const std::string& key, const std::string& path) {
  if (const std::optional<std::string> local = store.local_path(key)) {
    std::error_code error;
    std::filesystem::copy_file(*local, path, error);
    if (error) fail_io("copy", *local, error.value());
    return;
  }
  const std::unique_ptr<Value> value = store.open(key);
  if (!value) fail_io("open", store.describe(key), ENOENT);
  const File file = File::open(path, O_WRONLY | O_CREAT | O_EXCL);
  value->for_each_piece(
      32 * kMiB, [&](std::uint64_t offset, ByteView piece) { file.write(offset, {&piece, 1}); });
}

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
  value->for_each_piece(2 * kMiB,
                        [&](std::uint64_t, ByteView piece) { upload->append({&piece, 1}); });
  upload->commit();
}

void copy_absent_keys(const Store& from, const std::string& prefix, Store& to,
                      const std::function<bool(const std::string&)>& is_wanted) {
  std::vector<std::string> keys;
  std::ranges::set_difference(keys_below(from, prefix), keys_below(to, ""),
                              std::back_inserter(keys));
  std::erase_if(keys, std::not_fn(is_wanted));
  if (keys.empty()) return;
  const std::size_t lanes = std::min<std::size_t>(from.traits().has_latency ? 8 : 1, keys.size());
  for_each_concurrently(lanes, [&](std::size_t lane) {
    for (std::size_t i = lane; i < keys.size(); i += lanes) {
      check_stop();
      copy_value(from, join_key(prefix, keys[i]), to, keys[i]);
    }
  });
}

}  // namespace chunkwise::internal
