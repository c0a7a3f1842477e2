#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>

#include "base/scratch.hpp"

namespace chunkwise::internal {

using Complex = std::complex<double>;

inline double conjugate(double number) { return number; }
inline Complex conjugate(Complex number) { return std::conj(number); }

/// A view of a matrix in plain memory. The steps count elements.
template <class T>
struct Matrix {
  T* data = nullptr;
  int rows = 0;
  int columns = 0;
  std::int64_t row_step = 0;
  std::int64_t column_step = 0;

  /// Uninitialised, and in Fortran's order, as LAPACK takes it.
  static Matrix take(Scratch& scratch, int rows, int columns) {
    return {scratch.take_array<T>(static_cast<std::size_t>(rows) * columns).data(), rows, columns,
            1, rows};
  }

  T& operator()(int row, int column) const { return data[row * row_step + column * column_step]; }

  [[nodiscard]] Matrix transposed() const { return {data, columns, rows, column_step, row_step}; }
  [[nodiscard]] Matrix from_row(int row) const {
    return {data + row * row_step, rows - row, columns, row_step, column_step};
  }

  /// Calls `visit(row, column)` for each element, in bands that suit either order in memory.
  template <class Visitor>
  void for_each(Visitor visit) const {
    constexpr int kBand = 16;
    for (int first = 0; first < rows; first += kBand) {
      const int end = std::min(rows, first + kBand);
      for (int column = 0; column < columns; ++column) {
        for (int row = first; row < end; ++row) visit(row, column);
      }
    }
  }

  void fill(T value) const {
    for_each([&](int row, int column) { (*this)(row, column) = value; });
  }

  /// Copies `source`, which may be smaller, into the top left corner.
  template <class Other>
  void put(const Matrix<Other>& source) const {
    source.for_each([&](int row, int column) { (*this)(row, column) = source(row, column); });
  }

  [[nodiscard]] Matrix copy(Scratch& scratch) const {
    const Matrix result = take(scratch, rows, columns);
    result.put(*this);
    return result;
  }
};

}  // namespace chunkwise::internal
