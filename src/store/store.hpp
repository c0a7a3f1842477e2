#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

namespace chunkwise::internal {

class File;
class Store;
using StorePtr = std::shared_ptr<Store>;

/// How the names of what is still in the making begin. `Store::list` leaves them out.
inline constexpr std::string_view kTemporaryPrefix = ".chunkwise-";

/// The bytes that a key had when it was opened, whatever has replaced them since. A remote value
/// throws StaleError if they are no longer to be had.
class Value {
 public:
  virtual ~Value() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// Fills all of `out`. Throws DataError if the value ends first.
  virtual void read(std::uint64_t offset, MutableBytes out) const = 0;
  /// A hint that this range is about to be read.
  virtual void expect(std::uint64_t /*offset*/, std::uint64_t /*size*/) const {}
  /// The open file, if the value is a whole local one.
  [[nodiscard]] virtual const File* file() const { return nullptr; }
};

/// A key's next value. Destroying it before `commit` leaves the key as it was.
class Upload {
 public:
  virtual ~Upload() = default;

  virtual void append(std::span<const ByteView> parts) = 0;
  /// Replaces the value at once.
  virtual void commit() = 0;
};

/// The keys below one prefix in the making. Destroying it before `commit` leaves nothing behind.
class Stage {
 public:
  virtual ~Stage() = default;

  /// Takes the keys, without the prefix. It is not to be used after the commit.
  [[nodiscard]] virtual StorePtr store() const = 0;

  /// Puts them in place of all keys below the prefix. Unless `replace` is set, it throws IoError
  /// (EEXIST) if there are any.
  virtual void commit(bool replace) = 0;
};

/// The part of a value that is read first: up to `size` bytes at one end.
struct FirstRead {
  std::uint64_t size;
  bool at_end = false;
};

struct ListedKey {
  std::string key;
  std::uint64_t size;
};

/// Bytes under keys such as "u/c/0/1". Thread-safe. Failures throw IoError, and a key that
/// `check_key` refuses throws ValueError.
class Store {
 public:
  virtual ~Store() = default;

  /// Null only if the key is absent.
  [[nodiscard]] virtual std::unique_ptr<Value> open(const std::string& key) const = 0;
  /// The same. A remote store fetches that part with the request that opens the value.
  [[nodiscard]] virtual std::unique_ptr<Value> open_for(const std::string& key,
                                                        FirstRead /*first*/) const {
    return open(key);
  }
  [[nodiscard]] virtual std::unique_ptr<Upload> upload(const std::string& key) = 0;
  [[nodiscard]] virtual std::unique_ptr<Stage> stage(const std::string& prefix) = 0;

  /// The next parts of the keys below `prefix`, sorted. The prefix "" is the root. A store that
  /// cannot list throws IoError (ENOTSUP).
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& prefix) const = 0;

  /// The keys at any depth below `prefix`, without it, temporary ones included. It may stop once it
  /// has `enough`. Empty if the store has no quicker way to them than `list`.
  [[nodiscard]] virtual std::optional<std::vector<ListedKey>> list_all(
      const std::string& /*prefix*/, std::size_t /*enough*/) const {
    return std::nullopt;
  }

  /// Removes the key and all keys below it, if there are any.
  virtual void erase(const std::string& key) = 0;

  /// The key's path or URL, for messages.
  [[nodiscard]] virtual std::string describe(const std::string& key) const = 0;

  /// The same text for each way to reach one key. That of a key below it goes on with a slash.
  [[nodiscard]] virtual std::string identify(const std::string& key) const { return describe(key); }

  /// Whether each access is a request over a network.
  [[nodiscard]] virtual bool is_remote() const { return false; }

  /// Throws ValueError if this kind of store cannot be written.
  virtual void check_writable() const {}

  void put(const std::string& key, ByteView bytes);
};

/// Throws ValueError if a part of `key` is empty, "." or "..", or holds a NUL.
void check_key(std::string_view key);

bool is_key(std::string_view key);

/// Either may be empty.
std::string join_key(std::string_view prefix, std::string_view key);

/// "" for a key of one part.
std::string parent_key(std::string_view key);

/// `Store::list` for a store whose keys are those of an ordered map.
template <class Map>
std::vector<std::string> names_below(const Map& values, const std::string& prefix) {
  const std::string start = prefix.empty() ? "" : prefix + '/';
  std::set<std::string> names;
  for (auto at = values.lower_bound(start); at != values.end(); ++at) {
    const std::string& key = at->first;
    if (!key.starts_with(start)) break;
    names.insert(key.substr(start.size(), key.find('/', start.size()) - start.size()));
  }
  return {names.begin(), names.end()};
}

}  // namespace chunkwise::internal
