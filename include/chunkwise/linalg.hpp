#pragma once

#include <string_view>
#include <vector>

#include "chunkwise/array.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

// Lazy products with NumPy's rules, computed in tiles inside the memory budget.

Array matmul(const Array& a, const Array& b);
/// Sums over the last `axes` axes of `a` and the first of `b`.
Array tensordot(const Array& a, const Array& b, int axes = 2);
Array tensordot(const Array& a, const Array& b, const std::vector<int>& axes_a,
                const std::vector<int>& axes_b);
/// Sums over the last axis of `a` and the last but one of `b`, or its only one.
Array dot(const Array& a, const Array& b);
Array vecdot(const Array& a, const Array& b, int axis = -1);
Array outer(const Array& a, const Array& b);
Array einsum(std::string_view subscripts, const std::vector<Array>& operands);

}  // namespace chunkwise
#pragma GCC visibility pop
