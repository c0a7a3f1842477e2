#pragma once

#include <vector>

#include "ops/linalg/per_matrix.hpp"

namespace chunkwise::internal {

/// The QR decomposition of matrices with many more rows than columns, in panels of rows (TSQR).
/// The triangles of the panels make a shorter matrix with the same R, and so on. Q is never
/// stored: a product with it factorises each panel again.
///
/// The panels are fixed here and not when a result is evaluated, so that results which are
/// evaluated separately belong together.
class TallQr {
 public:
  /// Whether matrices of that shape are long and large enough to gain by it.
  static bool suits(std::int64_t rows, std::int64_t columns, DType dtype);

  /// `tall` is float64 or complex128.
  TallQr(std::string_view function, const Array& tall);

  /// R up to the signs of its rows, in one read.
  [[nodiscard]] const Array& unsigned_r() const { return r_; }
  /// These two have the signs that LAPACK gives to the factors of the whole matrix.
  [[nodiscard]] Array r() const;
  [[nodiscard]] Array q_times(const Array& matrices) const;
  [[nodiscard]] Array q() const { return q_times(identity()); }

 private:
  [[nodiscard]] Array identity() const;
  [[nodiscard]] Array unsigned_q_times(Array matrices) const;

  std::string_view function_;
  std::int64_t height_;
  /// The matrices, and then the triangles of the panels of each level.
  std::vector<Array> levels_;
  Array r_;
  /// One column.
  Array signs_;
};

}  // namespace chunkwise::internal
