#pragma once

#include <optional>

#include "chunkwise/array.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

/// Lazily, whether each of `elements` equals one of `tests`, or with `invert` none. The sorted
/// `tests` are held in memory as `searchsorted` holds its table.
Array isin(const Operand& elements, const Operand& tests, bool invert = false);

struct UniqueOptions {
  bool return_index = false;
  bool return_inverse = false;
  bool return_counts = false;
  /// Whether all NaN, or all NaT, count as one value.
  bool equal_nan = true;
};

/// The distinct values in increasing order, and what else was asked for.
struct Unique {
  Array values;
  /// Where each first stands in the flattened array.
  std::optional<Array> indices{};
  /// In the array's shape, the place of each element among the values.
  std::optional<Array> inverse_indices{};
  std::optional<Array> counts{};
};

/// Sorts at once, to learn the shapes. Results that fit an eighth of the memory budget are kept.
/// Larger ones, and the inverse, are lazy and sort again; for those a compressed mask is kept.
Unique unique(const Array& a, const UniqueOptions& options = {});

// In these, as the array API standard has it, each NaN is a value of its own.

inline Array unique_values(const Array& a) { return unique(a, {.equal_nan = false}).values; }
inline Unique unique_counts(const Array& a) {
  return unique(a, {.return_counts = true, .equal_nan = false});
}
inline Unique unique_inverse(const Array& a) {
  return unique(a, {.return_inverse = true, .equal_nan = false});
}
inline Unique unique_all(const Array& a) {
  return unique(
      a, {.return_index = true, .return_inverse = true, .return_counts = true, .equal_nan = false});
}

}  // namespace chunkwise
#pragma GCC visibility pop
