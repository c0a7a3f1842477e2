#pragma once

#include <optional>

#include "chunkwise/array.hpp"
#include "chunkwise/linalg_errors.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

// Least squares for each lane of an array, in one read of it. The predictors are read at once, and
// must be finite. The coefficients are lazy; their axis comes first, and then the other axes.

struct FitOptions {
  int axis = 0;
  /// Whether each lane is fitted to its values that are not NaN. A lane with none gives NaN.
  bool skipna = true;
  /// Singular values up to this share of the largest count as zero. The default is NumPy's.
  std::optional<double> rcond{};
};

/// The highest power comes first. Times in `x` count in their own unit. `weights` multiply the
/// residuals before they are squared.
Array polyfit(const Array& x, const Array& y, int degree, const FitOptions& options = {},
              const std::optional<Array>& weights = {});

namespace linalg {

struct LeastSquares {
  Array solution;
  /// The sum of squares of each lane. Empty unless `a` is tall and has full rank, as in NumPy.
  Array residuals;
  /// These two are those of all of `a`.
  Array rank;
  Array singular_values;
};

LeastSquares lstsq(const Array& a, const Array& b, const FitOptions& options = {});

}  // namespace linalg

}  // namespace chunkwise
#pragma GCC visibility pop
