#pragma once

#include <cstdint>
#include <vector>

#include "base/coords.hpp"

namespace chunkwise::internal::inline collective {

/// Finds which of many boxes meet a given one, in about logarithmic time.
class BoxTree {
 public:
  explicit BoxTree(int rank) : rank_(rank) {}

  /// Boxes are numbered as they are added. `build` must follow the last.
  void add(const Box& box);
  void build();

  [[nodiscard]] Box box(std::size_t number) const;
  /// The numbers of those that share an element with `query`, sorted.
  [[nodiscard]] std::vector<std::size_t> meeting(const Box& query) const;

 private:
  /// For each axis, the start and the end.
  using Bounds = std::vector<std::int64_t>;

  [[nodiscard]] std::size_t at(std::size_t number, int axis) const {
    return 2 * (number * static_cast<std::size_t>(rank_) + static_cast<std::size_t>(axis));
  }
  [[nodiscard]] bool meets(const Bounds& bounds, std::size_t number, const Box& query) const;
  void build(std::size_t first, std::size_t end);
  void search(std::size_t first, std::size_t end, const Box& query,
              std::vector<std::size_t>& found) const;

  int rank_;
  std::size_t count_ = 0;
  Bounds boxes_;
  /// The boxes that are not empty. The middle of a range is the root of that range's subtree.
  std::vector<std::size_t> order_;
  /// By place in `order_`, what encloses the subtree.
  Bounds hulls_;
};

}  // namespace chunkwise::internal::inline collective
