#pragma once

#include <span>

#include "ops/linalg/matrix.hpp"

namespace chunkwise::internal {

/// LAPACK's drivers for `double` and `Complex`. All matrices come from `Matrix::take`, are not
/// empty, and are overwritten. The caller holds a `BlasTurn`. Those that iterate throw LinAlgError
/// if they do not converge.
template <class T>
struct Lapack {
  Scratch& scratch;

  /// Returns the pivots, counted from 1, or none if `a` is singular.
  [[nodiscard]] std::span<int> lu(const Matrix<T>& a) const;
  /// Leaves the solution in `b`. Throws LinAlgError if `a` is singular.
  void solve(const Matrix<T>& a, const Matrix<T>& b) const;
  /// Of the lower triangle. Throws LinAlgError unless `a` is positive definite.
  void cholesky(const Matrix<T>& a) const;

  /// Leaves R on and above the diagonal, and reflectors below it. Returns their factors.
  [[nodiscard]] std::span<T> qr(const Matrix<T>& a) const;
  /// Multiplies `c` from the left by the complete Q that `qr` has left in `a`.
  void apply_q(const Matrix<T>& a, std::span<T> factors, const Matrix<T>& c) const;

  /// Returns the singular values. The shapes of `u` and `vh` say how many vectors are wanted.
  [[nodiscard]] Matrix<double> svd(const Matrix<T>& a, const Matrix<T>& u = {},
                                   const Matrix<T>& vh = {}) const;
  /// Of one triangle. Returns the eigenvalues, and leaves their vectors in `a`.
  [[nodiscard]] Matrix<double> eigh(const Matrix<T>& a, bool upper, bool with_vectors) const;
  /// Returns the eigenvalues. `vectors` may be empty.
  [[nodiscard]] Matrix<Complex> eig(const Matrix<T>& a, const Matrix<Complex>& vectors) const;
};

extern template struct Lapack<double>;
extern template struct Lapack<Complex>;

}  // namespace chunkwise::internal
