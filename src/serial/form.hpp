#pragma once

#include <memory>
#include <unordered_map>
#include <variant>
#include <vector>

#include "base/fail.hpp"
#include "chunkwise/serialize.hpp"
#include "format/stored.hpp"
#include "graph/op_names.hpp"
#include "graph/user_code.hpp"
#include "plan/algorithm.hpp"

// The serialised form of graphs. Users store it, so a later release may add kinds of things, under
// new names, but must go on reading all that it has now. Nodes follow their inputs. What nodes
// share, such as a source, goes by a number, and its definition follows the number's first use.

namespace chunkwise::internal {

class GraphWriter {
 public:
  enum class Purpose : std::uint8_t {
    Restoring,
    /// To tell graphs apart: values in memory go by their digests, and callbacks are left out.
    Comparing,
  };

  /// What is in memory is written only as far as `results` depend on it.
  GraphWriter(Purpose purpose, std::span<const NodePtr> results, std::vector<Callback>* callbacks);

  Packer& out() { return out_; }

  /// Writes all nodes under `roots`, and then the number of each root.
  void write_nodes(std::span<const NodePtr> roots);
  /// `writable` counts on a source's first use.
  void write_source(const SourcePtr& source, bool writable = false);
  void write_map(const IndexMap& map);

 private:
  /// Writes the number of `shared`, and says whether its definition has to follow.
  bool introduce(const void* shared);
  void write_kind(const Node& node);
  void write_blocks(const BlockArray& array);
  void write_plain(const Source& source);
  void write_values(const BlockLayout& layout, ByteView values);
  void write_code(const UserCode& code);
  void write_block_function(const BlockFunction& function);
  void write_callback(Callback callback, std::string_view what);

  Purpose purpose_;
  std::vector<Callback>* callbacks_;
  Packer out_;
  Scratch scratch_;
  std::unordered_map<const Source*, Region> needed_;
  std::unordered_map<const void*, std::size_t> shared_;
};

class GraphReader {
 public:
  /// A source as it is now, which may have grown since it had `shape`.
  struct Opened {
    SourcePtr source;
    Coords shape;
    std::shared_ptr<StoredArray> stored{};
  };

  GraphReader(ByteView bytes, const std::vector<Callback>& callbacks)
      : in_(bytes), callbacks_(callbacks) {}

  Unpacker& in() { return in_; }

  std::vector<NodePtr> read_nodes();
  Opened read_source();
  IndexMap read_map();

 private:
  using Shared = std::variant<std::monostate, Opened, std::shared_ptr<const UserCode>,
                              std::shared_ptr<const Bitcode>>;

  /// The shared thing whose number comes next. `define` reads it on its first use.
  template <class T, class Define>
  T recall(Define define) {
    const auto number = in_.take<std::size_t>();
    if (number == shared_.size()) {
      shared_.emplace_back();
      T defined = define();
      shared_[number] = std::move(defined);
    }
    const T* known = number < shared_.size() ? std::get_if<T>(&shared_[number]) : nullptr;
    if (known == nullptr) throw DataError("the serialised expression is malformed");
    return *known;
  }

  template <class Function>
  Function read_callback() {
    const auto number = in_.take<std::size_t>();
    const Function* given =
        number < callbacks_.size() ? std::get_if<Function>(&callbacks_[number]) : nullptr;
    if (given == nullptr || !*given) {
      fail<ValueError>("callback {} of the serialised expression is missing, or of another kind",
                       number);
    }
    return *given;
  }

  NodePtr read_node(const std::vector<NodePtr>& earlier);
  Opened read_stored(const Coords& shape, DType dtype);
  SourcePtr read_blocks(const Coords& shape, DType dtype);
  SourcePtr read_plain(const Coords& shape, DType dtype);
  std::shared_ptr<const UserCode> read_code();
  BlockFunction read_block_function();

  Unpacker in_;
  const std::vector<Callback>& callbacks_;
  Scratch scratch_;
  std::vector<Shared> shared_;
};

/// Equal in all processes for graphs that have the same operations and operands.
std::uint64_t fingerprint(std::span<const NodePtr> roots);

}  // namespace chunkwise::internal
