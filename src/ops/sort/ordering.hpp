#pragma once

#include <cstdint>
#include <memory>

#include "base/scratch.hpp"
#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// `count` lanes of `length` elements, one after another in plain memory.
struct Lanes {
  const std::byte* values;
  std::int64_t count;
  std::int64_t length;
};

/// NumPy's order of one type's elements, or its reverse: the two zeros are equal, and so are all
/// NaN, which like NaT are the greatest. Immutable: all workers share one instance.
class Ordering {
 public:
  virtual ~Ordering() = default;

  // Both keep equal elements in the order that they had.

  virtual void sort(const Lanes& lanes, std::byte* sorted, Scratch& scratch) const = 0;
  /// Writes the positions, within its lane, from which each element of the sorted lanes comes.
  virtual void argsort(const Lanes& lanes, std::int64_t* order, Scratch& scratch) const = 0;

  // These look for `count` values in `table`, which is one lane in increasing order.

  /// Writes how many of the table are less than each value, or with `or_equal` not greater.
  virtual void count_less(const Lanes& table, const std::byte* values, std::int64_t count,
                          bool or_equal, std::int64_t* out) const = 0;
  virtual void contains(const Lanes& table, const std::byte* values, std::int64_t count,
                        bool* out) const = 0;
};

std::shared_ptr<const Ordering> ordering_of(DType dtype, bool descending = false);

/// The most scratch memory that `sort`, or `argsort` if it `gives_order`, takes for each element of
/// one lane.
std::int64_t sorting_scratch(DType dtype, bool gives_order);

/// Sets `out[i]` to `values[order[i]]`.
void permute(const std::byte* values, std::size_t itemsize, std::span<const std::int64_t> order,
             std::byte* out);

}  // namespace chunkwise::internal
