#pragma once

#include <cstdint>
#include <string_view>

#include "ops/linalg/matrix.hpp"

namespace chunkwise::internal {

struct MatrixShape {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// One call of a routine. It leaves `a` and `b` as they are, and writes all of `out`.
template <class T>
struct MatrixCall {
  Scratch& scratch;
  Matrix<T> a;
  Matrix<T> b;
  Matrix<T> out;
};

/// A function from one matrix, or two, to one. Several results lie below one another in it.
struct MatrixRoutine {
  enum class Takes : std::uint8_t {
    Any,
    Square,
    /// The second matrix has a row for each column of the first.
    SquareAndSecond,
    TallAndSecond,
  };

  /// Serialised expressions hold it.
  std::string_view name;
  Takes takes;
  MatrixShape (*result)(MatrixShape a, MatrixShape b);
  /// LAPACK's workspace, in squares of the shorter side.
  int squares;
  /// Null if it takes only complex matrices.
  void (*for_real)(const MatrixCall<double>&);
  void (*for_complex)(const MatrixCall<Complex>&);

  [[nodiscard]] bool takes_second() const { return takes >= Takes::SquareAndSecond; }
};

/// Throws DataError if there is none of that name.
const MatrixRoutine& find_routine(std::string_view name);

}  // namespace chunkwise::internal
