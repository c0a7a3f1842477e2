// The connected objects within one cell of a mask.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/coords.hpp"

namespace chunkwise::internal {

/// Joins sets of numbers. The least of a set stands for it.
template <class Number>
class DisjointSets {
 public:
  [[nodiscard]] Number size() const { return static_cast<Number>(parents_.size()); }
  void add() { parents_.push_back(size()); }

  Number find(Number number) {
    while (parents_[number] != number) number = parents_[number] = parents_[parents_[number]];
    return number;
  }

  void join(Number a, Number b) {
    a = find(a);
    b = find(b);
    parents_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<Number> parents_;
};

/// Which neighbours touch an element.
class Connectivity {
 public:
  /// `structure` has a flag for each of the 3 to the power of `rank` neighbours, in C order.
  Connectivity(int rank, std::span<const std::uint8_t> structure);

  /// Neighbours in an earlier row, which lies at `row` from the element's own. Along the last axis
  /// they lie from `least` to `most` further on.
  struct Reach {
    Coords row;
    int least;
    int most;
  };

  std::vector<Reach> reaches;
  bool joins_along_rows;
};

/// Finds the runs of set elements in each row, and the piece of an object that each belongs to.
class Components {
 public:
  struct Run {
    std::int32_t begin;
    std::int32_t end;
    /// From 0, in the order of the pieces' first elements.
    std::int32_t piece;
  };

  /// `flags` are dense bools of a `shape` with at least one axis.
  Components(const std::byte* flags, const Coords& shape, const Connectivity& connectivity);

  [[nodiscard]] std::int32_t pieces() const { return pieces_; }

  /// Calls `visit(position, runs)` for each row, in C order. The position ends with a 0.
  template <class Visit>
  void for_each_row(Visit visit) const {
    Coords position(rows_.size(), 0);
    for (std::size_t row = 0; row + 1 < starts_.size(); ++row, advance(position, rows_)) {
      visit(position, std::span(runs_).subspan(starts_[row], starts_[row + 1] - starts_[row]));
    }
  }

 private:
  void add_row(const std::byte* flags, std::int32_t length, bool joins);

  /// The shape, with 1 along the last axis.
  Coords rows_;
  std::vector<Run> runs_;
  /// The number of each row's first run, and then the count of all.
  std::vector<std::int32_t> starts_{0};
  std::int32_t pieces_ = 0;
};

}  // namespace chunkwise::internal
