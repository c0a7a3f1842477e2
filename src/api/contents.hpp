#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "array/block_array.hpp"
#include "base/threads/mutexes.hpp"
#include "chunkwise/layout.hpp"
#include "format/conventions/cf.hpp"
#include "format/stored.hpp"
#include "graph/node.hpp"
#include "plan/assignment.hpp"

namespace chunkwise::internal {

/// Stored values, decoded into `dtype`. If that only masks them, they pass through no other type.
NodePtr decoded_as(const NodePtr& stored, std::optional<CfDecoding> decoding, DType dtype);

/// The values that an array and its views share. Thread-safe.
class Contents {
 public:
  /// An expression, which moves into compressed memory when it is first written.
  explicit Contents(NodePtr expression) : node_(std::move(expression)) {}
  explicit Contents(BlockArrayPtr memory) : node_(load(memory)), blocks_(std::move(memory)) {}
  /// With `decode`, the CF attributes apply as they are at each moment, since an overwrite may pack
  /// the values in another way. An array that can be written when it is opened stays so.
  Contents(std::shared_ptr<StoredArray> stored, bool decode);
  /// Memory or another library's array, which is not ours to resize.
  Contents(const SourcePtr& wrapped, bool writable)
      : node_(load(wrapped)), wrapped_(wrapped), wrapped_writable_(writable) {}

  /// The values as they are now. Later writes do not change what this node means.
  [[nodiscard]] NodePtr node() const;
  /// Null for an expression and for what is wrapped.
  [[nodiscard]] BlockArrayPtr blocks() const;
  [[nodiscard]] StoredArray* stored() const { return stored_.get(); }
  [[nodiscard]] std::optional<CfDecoding> decoding() const;
  [[nodiscard]] bool is_expression() const { return !wrapped_ && !blocks(); }
  /// False for a file and for what is wrapped, whose values outlive this object.
  [[nodiscard]] bool is_in_own_memory() const { return !wrapped_ && !stored_; }
  /// What a copy should have as its fill value.
  [[nodiscard]] Scalar fill_value() const;

  /// Throws ValueError, with the reason, if the values cannot be changed. Otherwise keeps other
  /// writers out. The functions below need this lock.
  [[nodiscard]] std::unique_lock<TurnMutex> lock_for_writing();

  void redefine(NodePtr expression);
  void assign(const Assignment& assignment);
  /// Assigns to `selection` the values that `compute` works out from the present ones. No other
  /// process writes there in between.
  void update(const IndexMap& selection, const std::function<NodePtr()>& compute);
  /// Changes the shape, with an assignment within the new shape if one is given.
  void resize(const Coords& shape, const std::optional<Assignment>& assignment);
  /// Replaces all values by `values`, which may have another shape and may read the old ones.
  void replace(const NodePtr& values);

 private:
  /// Needs `mutex_`.
  void follow_stored() const;
  BlockArrayPtr own_blocks();
  [[nodiscard]] Alias alias_of(const Source& source) const;
  /// `make` gives values for `count` elements, and `reads` tells how those bear on the array.
  void assign_stored(const IndexMap& selection, std::int64_t count, Alias reads,
                     const std::function<Assignment()>& make);
  void adopt(BlockArrayPtr blocks);

  TurnMutex writer_;
  mutable BriefMutex mutex_;
  mutable NodePtr node_;
  mutable BlockArrayPtr blocks_;
  std::shared_ptr<StoredArray> stored_;
  bool decodes_ = false;
  /// The count of changes to the metadata at which `decoding_` was worked out.
  mutable std::uint64_t decoded_changes_ = 0;
  mutable std::optional<CfDecoding> decoding_;
  SourcePtr wrapped_;
  bool wrapped_writable_ = false;
};

}  // namespace chunkwise::internal
