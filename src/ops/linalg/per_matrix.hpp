#pragma once

#include <optional>
#include <string_view>

#include "chunkwise/array.hpp"
#include "ops/linalg/routines.hpp"

namespace chunkwise::internal {

/// A stack of matrices as a function of `linalg` was given it, ready for LAPACK.
struct Stack {
  /// Throws LinAlgError for fewer than two axes, and TypeError for a dtype that NumPy refuses.
  Stack(std::string_view name, const Array& x);
  /// Also throws LinAlgError unless the matrices are square.
  static Stack of_squares(std::string_view name, const Array& x);

  /// The shape of the stack, with these extents in place of the matrices'.
  [[nodiscard]] Shape shape_with(const Shape& last) const;
  /// These give computed values the dtype of a result, or of a result that is always real.
  [[nodiscard]] Array result(const Array& computed) const;
  [[nodiscard]] Array real_result(const Array& computed) const;

  /// For messages.
  std::string_view function;
  DType result_type;
  /// In double precision, in which NumPy too computes, and without names of dimensions.
  Array values;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// Runs a routine on each matrix of `a`, and of `b` if it takes two. They have the same leading
/// axes, and are float64 or complex128. With a `height`, it runs on each panel of that many rows of
/// `a` and on a square's worth of rows of `b`, and the results lie below one another.
/// Throws BudgetError, naming `function`, unless one call fits the budget.
Array per_matrix(std::string_view function, std::string_view routine, const Array& a,
                 const std::optional<Array>& b = {}, std::int64_t height = 0);

inline Array rows_of(const Array& x, std::int64_t start, std::int64_t count) {
  return x[{ellipsis, Slice{start, start + count}, Slice{}}];
}
inline Array first_columns(const Array& x, std::int64_t count) {
  return x[{ellipsis, Slice{0, count}}];
}
inline Array first_row(const Array& x) { return x[{ellipsis, 0, Slice{}}]; }

/// The conjugate transpose.
Array adjoint(const Array& x);
/// The distance from 1 to the next number of a float or complex type.
double epsilon_of(DType dtype);

}  // namespace chunkwise::internal
