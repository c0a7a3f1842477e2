#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "array/block_heap.hpp"

namespace chunkwise::internal {

/// Encoded blocks by number, in a sparse radix tree. A copy shares all of the tree, and `set`
/// copies only the nodes on its path. Keep the original alive while its copy is being changed.
class BlockTable {
 public:
  /// Empty if there is no such block.
  [[nodiscard]] ByteView find(std::int64_t number) const;

  /// A block with no bytes removes the entry.
  void set(std::int64_t number, EncodedBlock block);

  using Visitor = std::function<void(std::int64_t number, const EncodedBlock& block)>;
  /// In the order of their numbers.
  void for_each(const Visitor& visit) const;

  /// Of all blocks together.
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

  /// The memory that the blocks keep alive. This walks the whole table.
  [[nodiscard]] std::int64_t held_bytes() const;

  /// The same blocks, copied into memory that holds nothing else.
  [[nodiscard]] BlockTable compacted() const;

 private:
  struct Node;

  [[nodiscard]] bool covers(std::int64_t number) const;
  static void visit_node(const Node& node, std::int64_t prefix, const Visitor& visit);

  std::shared_ptr<Node> root_;
  int root_shift_ = 0;  ///< How many low bits of a number the nodes below the root use.
  std::int64_t bytes_ = 0;
};

}  // namespace chunkwise::internal
