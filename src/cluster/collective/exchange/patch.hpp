#pragma once

#include <cstdint>
#include <vector>

#include "base/coords.hpp"
#include "base/strided.hpp"

namespace chunkwise::internal::inline collective {

/// Positions along one axis: from `start` and short of `end`, the first `run` of every `period`.
/// A buffer holds them side by side, from `offset` on.
struct Stripes {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t offset = 0;
  std::int64_t run = 1;
  std::int64_t period = 1;

  [[nodiscard]] std::int64_t count_before(std::int64_t position) const;
  [[nodiscard]] std::int64_t count() const { return count_before(end); }
  [[nodiscard]] std::int64_t position_of(std::int64_t number) const {
    return start + number / run * period + number % run;
  }
};

/// The elements of the global array that lie in one buffer of one compute rank.
struct Patch {
  int rank = 0;
  int buffer = 0;
  std::vector<Stripes> axes;

  /// Where those inside a box of the global array lie in the buffer. That is always one box.
  [[nodiscard]] Box in_buffer(const Box& box) const;
  [[nodiscard]] std::int64_t count_in(const Box& box) const;
  [[nodiscard]] Coords shape() const;
  [[nodiscard]] std::int64_t count() const { return product(shape()); }

  // Between the values of all of `box`, and the patch's elements of it, side by side.
  void extract(const Strided& packed, const Strided& whole, const Box& box,
               std::size_t itemsize) const;
  void insert(const Strided& whole, const Strided& packed, const Box& box,
              std::size_t itemsize) const;
};

}  // namespace chunkwise::internal::inline collective
