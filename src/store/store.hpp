#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

namespace chunkwise::internal {

class Claim;
class File;
class Store;
struct ClaimRequest;
using StorePtr = std::shared_ptr<Store>;

/// How the names of what is still in the making begin. `Store::list` leaves them out.
inline constexpr std::string_view kTemporaryPrefix = ".chunkwise-";

/// A number that changes when a key is written.
using ValueStamp = std::uint64_t;

inline constexpr ValueStamp kAbsentStamp = 0;
/// The stamp of every value in a store that cannot tell versions apart, such as a zip file.
inline constexpr ValueStamp kUnknownStamp = 1;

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
  [[nodiscard]] virtual ValueStamp version() const { return kUnknownStamp; }

  [[nodiscard]] std::string text() const;
  /// Reads the value from front to back, at most `size` bytes at a time, and gives `visit` each
  /// piece with its offset.
  void for_each_piece(std::uint64_t size,
                      const std::function<void(std::uint64_t, ByteView)>& visit) const;

 protected:
  /// Throws the DataError that `read` promises, unless the value holds that range.
  void check_range(std::uint64_t offset, std::uint64_t count) const;
};

/// `value` is null for an absent key.
inline ValueStamp stamp_of_value(const Value* value) {
  return value != nullptr ? value->version() : kAbsentStamp;
}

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
  /// What the caller goes on to need. It matters to a store that tells sizes only when asked.
  enum class Then : std::uint8_t {
    Size,    ///< The value's size, and perhaps some ranges.
    Whole,   ///< All of the value.
    Ranges,  ///< Ranges that the first part names. `Value::size` may then be any upper bound.
  };

  std::uint64_t size;
  bool at_end = false;
  Then then = Then::Size;
};

struct ListedKey {
  std::string key;
  std::uint64_t size;
};

/// What sets one kind of store apart from others. Callers ask for the trait that they depend on,
/// and never for the kind.
struct StoreTraits {
  /// Whether it has `upload`, `stage` and `erase`. Otherwise those throw ValueError.
  bool writes = false;
  /// Whether it has `list`. Otherwise that throws IoError (ENOTSUP).
  bool lists = false;
  /// Whether a stage stays out of sight until its commit, which then takes effect at once.
  /// Otherwise the stage takes up its place from the start, and its commit can fail halfway.
  bool renames = false;
  /// Whether other processes can write to it. Such a store has `guarding` and `claim`.
  bool is_shared = false;
  /// Whether each access waits for a network, so that it pays to make few, and many at once.
  bool has_latency = false;
  /// Whether a server may refuse a listing or an absent key, and still serve the keys that it has.
  bool may_refuse = false;
  /// Whether `list_all` gives no sizes, and may take as long for a few keys as for all.
  bool lists_coarsely = false;
  /// Whether it is a database of Zarr v3 nodes, as Icechunk is. It holds no other keys and no
  /// consolidated metadata, and takes a chunk only if its array's stored shape reaches there.
  bool holds_only_nodes = false;
};

/// Bytes under keys such as "u/c/0/1". Thread-safe. Failures throw IoError, and a key that
/// `check_key` refuses throws ValueError.
class Store {
 public:
  virtual ~Store() = default;

  [[nodiscard]] virtual StoreTraits traits() const = 0;

  /// Returns null only if the key is absent. A remote store fetches the part `first` with the
  /// request that opens the value.
  [[nodiscard]] virtual std::unique_ptr<Value> open_for(const std::string& key,
                                                        FirstRead first) const = 0;
  /// The same with a first part that holds most metadata files, and tells a file's format.
  [[nodiscard]] std::unique_ptr<Value> open(const std::string& key) const {
    return open_for(key, {64 * kKiB});
  }

  /// The next parts of the keys below `prefix`, sorted. The prefix "" is the root.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& prefix) const = 0;

  /// The keys at any depth below `prefix`, without it, temporary ones included. It may stop once it
  /// has `enough`. Empty if the store has no quicker way to them than `list`.
  [[nodiscard]] virtual std::optional<std::vector<ListedKey>> list_all(
      const std::string& /*prefix*/, std::size_t /*enough*/) const {
    return std::nullopt;
  }

  /// The key's path or URL, for messages.
  [[nodiscard]] virtual std::string describe(const std::string& key) const = 0;

  /// The same text for each way to reach one key. That of a key below it goes on with a slash.
  [[nodiscard]] virtual std::string identify(const std::string& key) const { return describe(key); }

  /// The key's absolute path, if it lies on a file system. That of an entry of a zip file goes on
  /// into that file.
  [[nodiscard]] virtual std::optional<std::string> local_path(const std::string& /*key*/) const {
    return std::nullopt;
  }

  /// Calls `access` with each number below `count`: all at once if the store has latency, and
  /// otherwise in order, on this thread.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& access) const;

  // For a store that `writes`.

  [[nodiscard]] virtual std::unique_ptr<Upload> upload(const std::string& /*key*/) { refuse(); }
  [[nodiscard]] virtual std::unique_ptr<Stage> stage(const std::string& /*prefix*/) { refuse(); }
  /// Removes the key and all keys below it, if there are any.
  virtual void erase(const std::string& /*key*/) { refuse(); }
  void put(const std::string& key, ByteView bytes);
  /// Throws ValueError unless the store writes.
  void check_writable() const;

  // For a store that `is_shared`. In the others, `guarding` and `claim` return null.

  /// The same store, for one short change of `keys`; see `revise`. It keeps other guards of those
  /// keys waiting, or else throws Conflict rather than write one that has changed since it was
  /// read.
  [[nodiscard]] virtual StorePtr guarding(const std::vector<std::string>& /*keys*/) { return {}; }
  /// Waits until the request conflicts with no other claim below `prefix`. A request for no
  /// numbers may give null.
  [[nodiscard]] virtual std::shared_ptr<Claim> claim(const std::string& /*prefix*/,
                                                     const ClaimRequest& /*request*/) {
    return {};
  }
  /// Puts back what was below `prefix`, if a crash has cut its replacement short and the store can.
  virtual void recover(const std::string& /*prefix*/) const {}
  /// For the store of a stage, returns the path or URL below which other processes may write values
  /// too. From then on, all that is there belongs to the stage.
  virtual std::string share() { return identify(""); }

 private:
  /// The message of the ValueError for a write to a store that takes none.
  [[nodiscard]] virtual std::string refusal() const { return describe("") + " is read-only"; }
  [[noreturn]] void refuse() const;
};

/// Throws ValueError if a part of `key` is empty, "." or "..", or holds a NUL.
void check_key(std::string_view key);

bool is_key(std::string_view key);

/// The same as `check_key`, but it also takes "", which is the root.
void check_prefix(std::string_view prefix);

/// Either may be empty.
std::string join_key(std::string_view prefix, std::string_view key);

/// "" for a key of one part.
std::string parent_key(std::string_view key);
std::string last_part(std::string_view key);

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
