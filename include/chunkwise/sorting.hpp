#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chunkwise/array.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

// Sorting and searching, for every type and in NumPy's order: NaN and NaT are the greatest, and
// complex numbers go by real part first. All stay inside the memory budget.

struct SortOptions {
  /// With none, the array is flattened first.
  std::optional<int> axis = -1;
  bool descending = false;
};

/// Lazy and stable. Lanes that do not fit the budget are merged through temporary files.
Array sort(const Array& a, const SortOptions& options = {});
/// The int64 positions from which `sort` takes each element.
Array argsort(const Array& a, const SortOptions& options = {});

struct SearchOptions {
  /// "left" or "right": whether a value goes before or after those that equal it.
  std::string side = "left";
  /// The positions that sort the table, if it is not sorted itself.
  std::optional<Array> sorter{};
};

/// Lazily, where each of `values` would go in `table`, which has one axis and is sorted. The table
/// is held in memory, an eighth of the budget at a time; each such part takes a pass over `values`.
Array searchsorted(const Array& table, const Operand& values, const SearchOptions& options = {});

/// Lazily, from each lane of `a` the elements that the same lane of `indices` names. The other axes
/// broadcast. Evaluating throws IndexError for an index that is out of bounds.
Array take_along_axis(const Array& a, const Array& indices, std::optional<int> axis = -1);

/// For each axis, the int64 indices of the elements that are not zero, in C order. `a` is evaluated
/// at once, and where it is not zero is kept in compressed memory.
std::vector<Array> nonzero(const Array& a);
/// The same for the flattened array.
Array flatnonzero(const Array& a);
/// The same with one row for each element, and one column for each axis.
Array argwhere(const Array& a);

}  // namespace chunkwise
#pragma GCC visibility pop
