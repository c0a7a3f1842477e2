#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "array/block_array.hpp"
#include "array/layout_choice.hpp"
#include "base/threads/mutexes.hpp"
#include "format/attributes.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

/// From the JSON text of attributes to the `Attrs::text` of new ones.
using AttrsEdit = std::function<std::string(const std::string&)>;

/// An array or a group in some format. Thread-safe. Changes throw ValueError unless it was opened
/// writable.
class StoredItem {
 public:
  virtual ~StoredItem() = default;

  [[nodiscard]] virtual std::string path() const = 0;
  [[nodiscard]] virtual bool writable() const { return false; }

  /// The JSON text of an object.
  [[nodiscard]] virtual std::string attrs() const = 0;
  [[nodiscard]] virtual AttrTypes attr_types() const = 0;

  /// Calls `edit` again if another process has changed the attributes meanwhile.
  virtual void edit_attrs(const AttrsEdit& edit) = 0;
  /// Takes `Attrs::text`.
  void set_attrs(const std::string& json) {
    edit_attrs([&](const std::string& /*old*/) { return json; });
  }
};

class StoredArray : public StoredItem {
 public:
  /// The newest version that this process knows of, whichever handle wrote it. The same object
  /// comes back until the array changes.
  [[nodiscard]] virtual BlockArrayPtr blocks() const = 0;

  /// Whether `source` is a version of this array, through whichever handle or spelling of its path.
  [[nodiscard]] virtual bool is_read_by(const Source& source) const = 0;

  /// The lock by which this process's writers take turns, whichever handle they use. A write to
  /// part of a block reads the rest of it, and would undo what another wrote meanwhile.
  [[nodiscard]] virtual TurnMutex& writer_lock() const = 0;

  /// Sets what reading an absent chunk through this handle does. A format in which no chunk can be
  /// absent has nothing to do.
  virtual void set_missing(Missing /*missing*/) {}

  /// Whether each chunk is a file of its own, and not a part of one.
  [[nodiscard]] virtual bool chunks_are_files() const { return false; }

  /// No names at all, or one for each axis, of which some may be empty.
  [[nodiscard]] virtual std::vector<std::string> dims() const = 0;
  /// Goes up whenever the dims or the attributes may have changed.
  [[nodiscard]] virtual std::uint64_t metadata_changes() const { return 0; }
  virtual void set_dims(const std::vector<std::string>& dims) = 0;
};

class StoredGroup;
using StoredNode = std::variant<std::shared_ptr<StoredArray>, std::shared_ptr<StoredGroup>>;

class StoredGroup : public StoredItem {
 public:
  /// The direct members, sorted, those that cannot be opened included.
  [[nodiscard]] virtual std::vector<std::string> names() const = 0;
  /// Empty if there is no such member. `name` may have several parts, but cannot leave the group.
  [[nodiscard]] virtual std::optional<StoredNode> member(const std::string& name) const = 0;
  virtual void erase(const std::string& name) = 0;
  /// A file below the group that belongs to no array. Null if there is none.
  [[nodiscard]] virtual std::unique_ptr<Value> plain_file(const std::string& /*key*/) const {
    return nullptr;
  }
  /// A hint that all members are about to be opened, and their coordinates read, after many other
  /// files have been. Threads may do this for several groups at once.
  virtual void preload() const {}
};

inline std::string path_of(const StoredNode& node) {
  return std::visit([](const auto& stored) { return stored->path(); }, node);
}

/// What a new array is like.
struct ArraySpec {
  ArrayGeometry geometry;
  CodecChoice codec;
  std::vector<std::string> dims;
  Attrs attrs;
  /// As in SaveOptions, but empty if the chunks are regular.
  std::vector<Shape> chunk_sizes{};
};

/// An array or a tree of groups and arrays in the making. Nothing of it shows at its path before
/// `commit`, and destroying it before then leaves nothing behind. The name "" is the root.
class Draft {
 public:
  virtual ~Draft() = default;

  /// Makes the options for a new array suit the format, or throws ValueError.
  [[nodiscard]] virtual Layout adapt(const Layout& layout, const Coords& shape,
                                     DType dtype) const = 0;

  [[nodiscard]] virtual bool chunks_are_files() const { return false; }
  [[nodiscard]] virtual bool keeps_attributes() const { return true; }
  [[nodiscard]] virtual bool takes_chunk_sizes() const { return false; }

  virtual void add_group(const std::string& name, const Attrs& attrs) = 0;
  /// The writer must commit before the draft does. Unless the draft `starts_empty`, it must first
  /// be
  /// given every block. The version that it returns is not to be read.
  virtual std::unique_ptr<BlockWriter> add_array(const std::string& name,
                                                 const ArraySpec& spec) = 0;
  /// A format that is no tree of files leaves it out.
  virtual void add_plain_file(const std::string& /*key*/, ByteView /*bytes*/) {}
  /// Puts the whole in place, and returns its root, writable if the format allows.
  virtual StoredNode commit() = 0;
};

/// What is at `path`. Throws IoError if nothing is, and DataError if it is no array or group.
StoredNode open_stored(const std::string& path, bool writable);

/// The same for many paths, read-only and several at once. Groups are preloaded. Of several
/// failures, it throws that of the first path.
std::vector<StoredNode> open_all_stored(const std::vector<std::string>& paths);

struct DraftOptions {
  /// If not empty, the draft becomes this member of the group at the path. Groups that are absent
  /// appear with it.
  std::string member{};
  std::string format{};
  /// Allows replacing an array or a group, and nothing else.
  bool overwrite = false;
  /// Whether the result is to be filled later, so that what unwritten values read as matters.
  bool starts_empty = false;
};

/// Throws at once if the result could not be put at `path`.
std::unique_ptr<Draft> begin_draft(const std::string& path, const DraftOptions& options);

}  // namespace chunkwise::internal
