#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "api/contents.hpp"
#include "base/threads/mutexes.hpp"
#include "chunkwise/array.hpp"
#include "format/attributes.hpp"
#include "graph/elementwise.hpp"

namespace chunkwise::internal {

/// How a handle came of indexing, so that `a[key] = x` can write to `a` where that is no view.
struct Subscript {
  /// Expired if nothing could see a write.
  std::weak_ptr<ArrayState> whole;
  Key key;
  bool is_outer = false;
};

/// What an Array handle points at: shared contents, and the way it looks at them.
class ArrayState {
 public:
  /// Any other way to look at values, through which they cannot be written.
  struct Derivation {
    Coords shape;
    std::function<NodePtr(NodePtr)> derive;
  };
  /// A selection, a new shape or a derivation.
  using ViewStep = std::variant<IndexMap, Coords, Derivation>;

  static ArrayState& of(const Array& array) { return array.state(); }
  static Array whole(std::shared_ptr<Contents> contents, Dims dims = {}, Attrs attrs = {});

  /// A handle of `part` that remembers that it is `array[key]`. A view needs no such memory.
  static Array subscripted(const Array& part, const Array& array, Key key, bool is_outer);
  /// The array that a write to `subscript` changes. Null if there is none.
  static Array whole_of(const Subscript& subscript) { return Array(subscript.whole.lock()); }
  /// Whether `temporary` is the only way to see its values, so that a write to it would be lost.
  static bool is_unseen(const Array& temporary);
  /// A handle of `part` that remembers that it was selected from such an array.
  static Array unseen(const Array& part);

  /// A view that shares the contents and starts with the same attributes.
  [[nodiscard]] Array view(const ViewStep& step, Dims dims, bool read_only = false) const;

  [[nodiscard]] Contents& contents() const { return *contents_; }
  [[nodiscard]] bool is_view() const { return !steps_.empty(); }
  [[nodiscard]] const std::vector<ViewStep>& steps() const { return steps_; }
  [[nodiscard]] bool is_read_only() const { return read_only_; }
  /// The stored array, and the blocks, of which this array is the whole. Null for a view.
  [[nodiscard]] StoredArray* own_store() const { return is_view() ? nullptr : contents_->stored(); }
  [[nodiscard]] BlockArrayPtr own_blocks() const {
    return is_view() ? nullptr : contents_->blocks();
  }

  [[nodiscard]] NodePtr node() const;
  [[nodiscard]] Coords shape() const;

  [[nodiscard]] Dims dims() const;
  [[nodiscard]] Attrs attrs() const;
  void set_dims(const Dims& dims);
  /// Attributes that keep their value keep their type.
  void set_attrs(Attrs attrs);

  /// Throws ValueError if the array is read-only.
  [[nodiscard]] std::unique_lock<TurnMutex> lock_for_writing() const;
  /// The same assignment in terms of the contents.
  [[nodiscard]] Assignment to_contents(Assignment assignment) const;

 private:
  /// The node of the contents, and then that after each step.
  [[nodiscard]] std::vector<NodePtr> nodes_along_steps(NodePtr whole) const;

  std::shared_ptr<Contents> contents_;
  std::vector<ViewStep> steps_;
  Coords contents_shape_;  // when the first step was taken
  bool read_only_ = false;

  mutable BriefMutex mutex_;
  Dims dims_;
  Attrs attrs_;
  // The last result of `node`, so that two uses of one view are one node.
  mutable std::weak_ptr<const Node> seen_whole_;
  mutable std::weak_ptr<const Node> seen_node_;
};

/// The array's values as they are now.
inline NodePtr node_of(const Array& array) { return ArrayState::of(array).node(); }
inline Attrs typed_attrs(const Array& array) { return ArrayState::of(array).attrs(); }
Term term_of(const Operand& operand);

/// A new, independent lazy array. Throws ValueError if it has too many axes.
Array make_array(NodePtr node, Dims dims = {}, Attrs attrs = {});

/// `node`, with the dimension names of the operands that it was made of.
Array result_of(NodePtr node, const std::vector<Operand>& operands);

/// An array, or a number as an array with no axes.
Array array_of(const Operand& operand);

}  // namespace chunkwise::internal
