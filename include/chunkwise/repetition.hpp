#pragma once

#include <optional>
#include <vector>

#include "chunkwise/array.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

// All are lazy and follow NumPy.

/// Each position along `axis`, or each element if there is none, `repeats` times: one count, or one
/// for each position. The counts are summed at once, for the shape.
Array repeat(const Array& a, const Operand& repeats, std::optional<int> axis = {});
/// The whole array, that many times along each of the last axes.
Array tile(const Array& a, const Shape& repetitions);

/// A view of each position along `axis`.
std::vector<Array> unstack(const Array& a, int axis = 0);

Shape broadcast_shapes(const std::vector<Shape>& shapes);
/// Read-only views that all have the common shape.
std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays);

}  // namespace chunkwise
#pragma GCC visibility pop
