#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

struct InterpOptions {
  /// The results before and after the table. By default its first and last values.
  std::optional<double> left{};
  std::optional<double> right{};
  std::optional<double> period{};
};

/// NumPy's `interp` for real numbers: at each of `x`, the line through the points (`xp`, `fp`).
Array interp(const Array& x, const Array& xp, const Array& fp, const InterpOptions& options = {});

struct InterpolationOptions {
  /// One for each array of coordinates. By default the first axes.
  Axes axis{};
  /// "linear" or "nearest".
  std::string method = "linear";
  /// The result outside the coordinates. With none, it is extrapolated.
  std::optional<double> fill_value = std::numeric_limits<double>::quiet_NaN();
};

// In these two, `coords` are numbers or times that strictly rise or fall. They and the new
// positions are evaluated at once. The result is lazy, and reads only the blocks that it needs.

/// Interpolates to the grid that `new_coords` span. A single number drops its axis.
Array interpolate(const Array& x, const std::vector<Array>& coords,
                  const std::vector<Array>& new_coords, const InterpolationOptions& options = {});
/// Interpolates at scattered points. `points` has an array for each axis. They broadcast together,
/// and their axes take the place of the first axis that is interpolated.
Array interpolate_points(const Array& x, const std::vector<Array>& coords,
                         const std::vector<Array>& points,
                         const InterpolationOptions& options = {});

/// Interpolates each column along `axis` linearly, to where its `coords` first reach each level,
/// or gives NaN. `coords` broadcasts to `x`, and positions at which it is NaN are left out.
/// `coords` and `levels` each have one axis, which lies along `axis`, or as many as `x`.
Array interpolate_levels(const Array& x, const Array& coords, const Array& levels, int axis = 0);

/// A matrix in compressed sparse rows, with the arrays of SciPy's `csr_array`.
struct SparseMatrix {
  Array data;
  Array indices;
  Array indptr;
  std::int64_t columns;
};

/// Multiplies each lane along `axis` by the matrix, which is evaluated at once and held in memory.
/// Several axes are flattened in the order given. The rows take the place of the first of them.
Array sparse_matmul(const SparseMatrix& matrix, const Array& x, const Axes& axis = 0);

}  // namespace chunkwise
#pragma GCC visibility pop
