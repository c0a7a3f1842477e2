#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

// All are lazy and follow NumPy. A write to one of the first group reaches `a`.

/// Without `axes`, reverses them.
Array permute_dims(const Array& a, const Axes& axes = {});
inline Array transpose(const Array& a, const Axes& axes = {}) { return permute_dims(a, axes); }
Array matrix_transpose(const Array& a);
Array swapaxes(const Array& a, int first, int second);
Array moveaxis(const Array& a, const std::vector<int>& source, const std::vector<int>& destination);
Array flip(const Array& a, const Axes& axis = {});
inline Array fliplr(const Array& a) { return flip(a, 1); }
inline Array flipud(const Array& a) { return flip(a, 0); }
Array squeeze(const Array& a, const Axes& axis = {});
Array expand_dims(const Array& a, const Axes& axis = 0);
/// One extent may be -1.
Array reshape(const Array& a, const Shape& shape);
inline Array ravel(const Array& a) { return reshape(a, {-1}); }

// Read-only views.

Array broadcast_to(const Array& a, const Shape& shape);
Array sliding_window_view(const Array& a, const Shape& window_shape, const Axes& axis = {});

// Independent values. With no `axis`, the arrays are flattened first.

Array concat(const std::vector<Array>& arrays, std::optional<int> axis = 0);
Array stack(const std::vector<Array>& arrays, int axis = 0);
Array hstack(const std::vector<Array>& arrays);
Array vstack(const std::vector<Array>& arrays);
Array roll(const Array& a, const Shape& shift, const Axes& axis = {});
Array take(const Array& a, const Array& indices, std::optional<int> axis = {});
Array diff(const Array& a, int n = 1, int axis = -1, const std::optional<Operand>& prepend = {},
           const std::optional<Operand>& append = {});

/// Before and after. A list has one pair for all axes, or one for each.
using PadWidth = std::pair<std::int64_t, std::int64_t>;
using PadValues = std::pair<Scalar, Scalar>;

/// `mode` is "constant", "edge", "reflect", "symmetric" or "wrap".
Array pad(const Array& a, const std::vector<PadWidth>& widths, const std::string& mode = "constant",
          const std::vector<PadValues>& constant_values = {});

}  // namespace chunkwise
#pragma GCC visibility pop
