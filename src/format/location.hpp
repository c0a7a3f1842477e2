#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "chunkwise/error.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

/// Where an array or a group is, or is to be.
struct Location {
  StorePtr store;
  std::string key;
  /// The value of the key, if it is remote and has just been opened, which saves a request.
  std::shared_ptr<Value> opened{};

  [[nodiscard]] Location child(std::string_view name) const { return {store, join_key(key, name)}; }
  [[nodiscard]] Location parent() const { return {store, parent_key(key)}; }
  [[nodiscard]] std::string path() const { return store->describe(key); }
};

/// The files that hold Zarr's metadata.
inline constexpr std::array kZarrFiles = {"zarr.json", ".zarray", ".zgroup", ".zattrs",
                                          ".zmetadata"};

/// Expands `~`, follows links and drops a last part such as "zarr.json". Throws ValueError if the
/// text is neither a path nor a supported URL.
Location locate(const std::string& path);

struct Format;

/// What lies at a location, in whichever format.
struct Finding {
  enum class Kind : std::uint8_t { Nothing, EmptyFolder, Zarr, Other };

  Kind kind;
  /// Such as "a zip file".
  std::string words;
  /// For a file of a known format, or a place inside one: the file's key, and the rest.
  const Format* format = nullptr;
  std::string file_key{};
  std::string inner_key{};
  /// As in Location, for that file.
  std::shared_ptr<Value> opened{};

  [[nodiscard]] bool is_vacant() const {
    return kind == Kind::Nothing || kind == Kind::EmptyFolder;
  }
};

Finding inspect(const Location& location);

/// Returns `work()`, and puts `path` before the message of a DataError.
template <class Work>
decltype(auto) naming_path(const std::string& path, Work work) {
  try {
    return work();
  } catch (const DataError& error) {
    throw DataError(path + ": " + error.what());
  }
}

/// These throw IoError (EEXIST). `what` says what is there, and why that is in the way.
[[noreturn]] void fail_exists(const Location& location, std::string_view what);
[[noreturn]] void fail_needs_overwrite(const Location& location, const Finding& found);

}  // namespace chunkwise::internal
