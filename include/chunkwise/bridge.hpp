#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "chunkwise/layout.hpp"
#include "chunkwise/scalar.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

// Stores and codecs that another language supplies. They serve the Python package, and unlike the
// rest of the interface they may change in any release.

/// Bytes that last as long as their owner.
struct HeldBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// A range of a local file that never changes.
struct FilePart {
  std::string path;
  std::uint64_t offset;
  std::uint64_t size;
};

/// Bytes under keys such as "u/c/0/1". Up to 64 threads call it at once. What it throws reaches the
/// engine's caller as it is.
class BridgedStore {
 public:
  struct Traits {
    /// The same text for all objects that are known to lead to the same keys: a local path, or a
    /// URL. If only its client knows where a URL leads, a word for that and a space come first.
    std::string identity;
    bool writes = false;
    bool lists = false;
    /// Whether it is a database of Zarr v3 nodes that takes no other keys, as Icechunk is.
    bool holds_only_nodes = false;
    /// Whether it is worth asking for a `file_part`.
    bool has_file_parts = false;
  };

  virtual ~BridgedStore() = default;

  [[nodiscard]] virtual Traits traits() const = 0;

  /// The bytes from `start`, which counts from the end if it is negative, up to `stop` or the end.
  /// Empty only if the key is absent.
  [[nodiscard]] virtual std::optional<HeldBytes> get(const std::string& key, std::int64_t start,
                                                     std::optional<std::int64_t> stop) const = 0;
  /// Zero if the key is absent, or if telling would cost as much as getting the value.
  [[nodiscard]] virtual std::uint64_t size(const std::string& key) const = 0;
  /// Where the engine can read the value by itself. If this is empty, it calls `get`.
  [[nodiscard]] virtual std::optional<FilePart> file_part(const std::string& key) const = 0;

  /// The next parts of the keys below `prefix`. The prefix "" is the root.
  [[nodiscard]] virtual std::vector<std::string> names(const std::string& prefix) const = 0;
  /// The keys at any depth below `prefix`, without it. It may stop once it has `enough`.
  [[nodiscard]] virtual std::vector<std::string> keys(const std::string& prefix,
                                                      std::size_t enough) const = 0;

  virtual void put(const std::string& key, std::span<const std::byte> value) = 0;
  /// Does nothing if the key is absent.
  virtual void remove(const std::string& key) = 0;
};

/// A store that paths can name, for as long as this object or anything opened from it lives.
struct Mount {
  /// "store://" and a name that no other store has. A key follows after a slash.
  std::string url;
  std::shared_ptr<void> keeper;
};

/// The name begins with `label`, so that messages tell what kind of store it is.
Mount mount(std::shared_ptr<BridgedStore> store, const std::string& label);

/// Is given each URL whose scheme the engine does not know, and returns the store whose keys are
/// what follows the "://".
using UrlOpener = std::function<std::shared_ptr<BridgedStore>(const std::string& url)>;
void set_url_opener(UrlOpener opener);

/// A Zarr v3 codec object that the engine does not know, and the blocks that it is to get.
struct CodecRequest {
  std::string name;
  /// The JSON text of an object.
  std::string configuration;
  Shape shape;
  DType dtype;
  Scalar fill_value;
  /// Whether it comes after the codec that turns values into bytes.
  bool follows_serializer;
  /// Whether it gets the block's values in C order, and not what a compressor has made of them.
  bool gets_values;
};

/// Workers call its functions at once. They throw DataError for bytes that they cannot decode.
struct BridgedCodec {
  using Step = std::function<HeldBytes(std::span<const std::byte>)>;

  Step encode;
  Step decode;
  /// Set if it turns values into other values, of this shape and type.
  std::optional<std::pair<Shape, DType>> encoded_values{};
};

/// Returns nothing for an unknown codec, and throws DataError for one that cannot be used.
using CodecFinder = std::function<std::optional<BridgedCodec>(const CodecRequest&)>;
void set_codec_finder(CodecFinder finder);

}  // namespace chunkwise
#pragma GCC visibility pop
