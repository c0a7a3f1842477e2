#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace chunkwise::internal {

/// The indices `start`, `start + step` and so on, `count` of them. The step may be 0 or negative.
struct Run {
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t count = 0;

  [[nodiscard]] std::int64_t at(std::int64_t position) const { return start + position * step; }
  [[nodiscard]] std::int64_t last() const { return at(count - 1); }
  [[nodiscard]] Run part(std::int64_t first, std::int64_t length) const {
    return {at(first), step, length};
  }

  /// How many indices from the start lie in the same cell of a grid of `extent`.
  [[nodiscard]] std::int64_t count_in_first_cell(std::int64_t extent) const;
  /// How many indices lie in `[begin, end)`.
  [[nodiscard]] std::int64_t count_between(std::int64_t begin, std::int64_t end) const;
  /// The positions of those indices, as a run of step 1. The step must be positive.
  [[nodiscard]] Run positions_between(std::int64_t begin, std::int64_t end) const;

  friend bool operator==(const Run&, const Run&) = default;
};

/// The shortest increasing run that holds the indices of both. Either may be empty.
Run hull(const Run& a, const Run& b);

/// A sequence of indices along one axis, as runs: a slice is one run, a roll two, and an index
/// array as many as it needs. Immutable and cheap to copy.
class IndexList {
 public:
  class Builder;

  IndexList() = default;
  IndexList(const Run& run) : single_(run), size_(run.count) {
    if (run.count <= 1) single_.step = 1;
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool is_one_run() const { return !table_; }
  [[nodiscard]] std::span<const Run> runs() const {
    return table_ ? std::span<const Run>(table_->runs) : std::span<const Run>(&single_, 1);
  }

  /// The indices from `position` to the end of the run that holds it.
  [[nodiscard]] Run run_from(std::int64_t position) const;
  /// The same without a search, for positions that increase. `cursor` starts below zero.
  [[nodiscard]] Run run_from(std::int64_t position, std::int64_t& cursor) const;

  /// Calls `visit(run)` for the indices at `count` positions from `first`, in order.
  template <class Visitor>
  void for_each_run(std::int64_t first, std::int64_t count, Visitor&& visit) const {
    if (count == 0) return;
    std::size_t number = run_number(first);
    for (std::int64_t skip = table_ ? first - table_->positions[number] : first; count > 0;
         skip = 0) {
      const Run& run = runs()[number++];
      const std::int64_t length = std::min(run.count - skip, count);
      visit(run.part(skip, length));
      count -= length;
    }
  }

  /// The indices at `positions`.
  [[nodiscard]] IndexList select(const IndexList& positions) const;
  /// The position of each index in `range`, an increasing run that holds them all.
  [[nodiscard]] IndexList relative_to(const Run& range) const;
  [[nodiscard]] Run hull() const;
  [[nodiscard]] std::size_t hash() const;

  friend bool operator==(const IndexList& a, const IndexList& b);

 private:
  struct Table {
    std::vector<Run> runs;
    std::vector<std::int64_t> positions;
    Run hull;
  };

  [[nodiscard]] std::size_t run_number(std::int64_t position) const;

  Run single_;
  std::int64_t size_ = 0;
  std::shared_ptr<const Table> table_;
};

/// Joins what it is given into as few runs as it can.
class IndexList::Builder {
 public:
  void add(const Run& run);
  void add(std::int64_t index) { add(Run{index, 1, 1}); }
  [[nodiscard]] IndexList build();

 private:
  std::vector<Run> runs_;
};

inline std::size_t mix_hash(std::size_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
  return hash ^ (hash >> 29U);
}

}  // namespace chunkwise::internal
