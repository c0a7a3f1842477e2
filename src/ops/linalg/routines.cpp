#include "ops/linalg/routines.hpp"

#include <array>
#include <limits>

#include "chunkwise/linalg_errors.hpp"
#include "graph/op_names.hpp"
#include "ops/linalg/lapack.hpp"

namespace chunkwise::internal {

namespace {

template <class T>
Matrix<T> identity(Scratch& scratch, int rows, int columns) {
  const auto result = Matrix<T>::take(scratch, rows, columns);
  result.for_each([&](int row, int column) { result(row, column) = row == column ? 1 : 0; });
  return result;
}

/// Fills `out` with the upper triangle of `source`, and zeros.
template <class T>
void put_triangle(const Matrix<T>& out, const Matrix<T>& source) {
  out.for_each([&](int row, int column) {
    out(row, column) = row <= column && row < source.rows ? source(row, column) : T{};
  });
}

template <class T>
void solve(const MatrixCall<T>& call) {
  const auto& [scratch, a, b, out] = call;
  const Matrix<T> x = b.rows == 0 ? identity<T>(scratch, a.rows, a.rows) : b.copy(scratch);
  Lapack<T>{scratch}.solve(a.copy(scratch), x);
  out.put(x);
}

template <class T>
void cholesky(const MatrixCall<T>& call) {
  const Matrix<T> factor = call.a.copy(call.scratch);
  Lapack<T>{call.scratch}.cholesky(factor);
  put_triangle(call.out.transposed(), factor.transposed());
}

/// Gives the sign above the logarithm.
template <class T>
void slogdet(const MatrixCall<T>& call) {
  const Matrix<T> factors = call.a.copy(call.scratch);
  const std::span<int> pivots = Lapack<T>{call.scratch}.lu(factors);
  T sign = pivots.empty() ? 0 : 1;
  double logarithm = pivots.empty() ? -std::numeric_limits<double>::infinity() : 0;
  for (int i = 0; i < std::ssize(pivots); ++i) {
    const double size = std::abs(factors(i, i));
    if (pivots[i] != i + 1) sign = -sign;
    if constexpr (std::is_same_v<T, double>) {
      if (factors(i, i) < 0) sign = -sign;
    } else {
      sign *= factors(i, i) / size;
    }
    logarithm += std::log(size);
  }
  call.out(0, 0) = sign;
  call.out(1, 0) = logarithm;
}

/// Gives the eigenvalues, above their vectors if there is room.
template <class T, bool kUpper = false>
void eigh(const MatrixCall<T>& call) {
  const Matrix<T> vectors = call.a.copy(call.scratch);
  call.out.put(Lapack<T>{call.scratch}.eigh(vectors, kUpper, call.out.rows > 1));
  if (call.out.rows > 1) call.out.from_row(1).put(vectors);
}

/// The same. A real matrix has a driver of its own, whose conjugate pairs are exact.
void eig(const MatrixCall<Complex>& call) {
  Scratch& scratch = call.scratch;
  const auto reals = Matrix<double>::take(scratch, call.a.rows, call.a.rows);
  bool is_real = true;
  reals.for_each([&](int row, int column) {
    const Complex value = call.a(row, column);
    if (!std::isfinite(value.real()) || !std::isfinite(value.imag()))
      throw LinAlgError("Array must not contain infs or NaNs");
    reals(row, column) = value.real();
    is_real = is_real && value.imag() == 0;
  });
  const auto vectors = Matrix<Complex>::take(scratch, call.out.rows - 1, call.out.rows - 1);
  call.out.put(is_real ? Lapack<double>{scratch}.eig(reals, vectors)
                       : Lapack<Complex>{scratch}.eig(call.a.copy(scratch), vectors));
  call.out.from_row(1).put(vectors);
}

/// Gives Q above the transpose of R.
template <class T>
void qr(const MatrixCall<T>& call) {
  const auto& [scratch, a, b, out] = call;
  const Lapack<T> lapack{scratch};
  const Matrix<T> factored = a.copy(scratch);
  const Matrix<T> q = identity<T>(scratch, a.rows, out.columns);
  lapack.apply_q(factored, lapack.qr(factored), q);
  out.put(q);
  put_triangle(out.from_row(a.rows).transposed(), factored);
}

template <class T>
void r_of_qr(const MatrixCall<T>& call) {
  const Matrix<T> factored = call.a.copy(call.scratch);
  std::ignore = Lapack<T>{call.scratch}.qr(factored);
  put_triangle(call.out, factored);
}

/// Gives the reduced Q of `a`, times `b`.
template <class T>
void q_times(const MatrixCall<T>& call) {
  const auto& [scratch, a, b, out] = call;
  const Lapack<T> lapack{scratch};
  const Matrix<T> factored = a.copy(scratch);
  const auto product = Matrix<T>::take(scratch, a.rows, b.columns);
  product.for_each([&](int row, int column) {
    product(row, column) = row < b.rows ? call.b(row, column) : T{};
  });
  lapack.apply_q(factored, lapack.qr(factored), product);
  out.put(product);
}

/// From the top square of any Q, gives the signs that turn its columns into those of LAPACK's Q.
/// They are those of an elimination without pivoting that keeps each pivot away from zero.
template <class T>
void householder_signs(const MatrixCall<T>& call) {
  const Matrix<T> q = call.a.copy(call.scratch);
  for (int i = 0; i < q.rows; ++i) {
    const double sign = std::real(q(i, i)) < 0 ? 1 : -1;
    call.out(0, i) = sign;
    for (int column = i + 1; column < q.rows; ++column) {
      const T factor = q(i, column) / (q(i, i) - sign);
      for (int row = i + 1; row < q.rows; ++row) q(row, column) -= q(row, i) * factor;
    }
  }
}

template <class T>
void svdvals(const MatrixCall<T>& call) {
  call.out.put(Lapack<T>{call.scratch}.svd(call.a.copy(call.scratch)));
}

/// Gives the singular values, above U, above the transpose of Vh.
template <class T>
void svd(const MatrixCall<T>& call) {
  const auto& [scratch, a, b, out] = call;
  const auto u = Matrix<T>::take(scratch, a.rows, std::min(a.rows, out.columns));
  const auto vh = Matrix<T>::take(scratch, std::min(a.columns, out.columns), a.columns);
  if (u.columns != vh.rows) out.fill(0);
  out.put(Lapack<T>{scratch}.svd(a.copy(scratch), u, vh));
  out.from_row(1).put(u);
  out.from_row(1 + a.rows).put(vh.transposed());
}

using enum MatrixRoutine::Takes;
using S = MatrixShape;

constexpr std::int64_t shorter(S a) { return std::min(a.rows, a.columns); }
constexpr std::int64_t longer(S a) { return std::max(a.rows, a.columns); }

// clang-format off
constexpr std::array<MatrixRoutine, 17> kRoutines{{
    {"inv", Square, [](S a, S) { return a; }, 0, solve, solve},
    {"solve", SquareAndSecond, [](S, S b) { return b; }, 0, solve, solve},
    {"cholesky", Square, [](S a, S) { return a; }, 0, cholesky, cholesky},
    {"slogdet", Square, [](S, S) { return S{2, 1}; }, 0, slogdet, slogdet},
    {"eigvalsh", Square, [](S a, S) { return S{1, a.rows}; }, 0, eigh, eigh},
    {"eigh", Square, [](S a, S) { return S{1 + a.rows, a.rows}; }, 2, eigh, eigh},
    {"eigh_upper", Square, [](S a, S) { return S{1 + a.rows, a.rows}; }, 2, eigh<double, true>, eigh<Complex, true>},
    {"eigvals", Square, [](S a, S) { return S{1, a.rows}; }, 1, nullptr, eig},
    {"eig", Square, [](S a, S) { return S{1 + a.rows, a.rows}; }, 1, nullptr, eig},
    {"qr", Any, [](S a, S) { return S{a.rows + a.columns, shorter(a)}; }, 0, qr, qr},
    {"complete_qr", Any, [](S a, S) { return S{a.rows + a.columns, a.rows}; }, 0, qr, qr},
    {"r_of_qr", Any, [](S a, S) { return S{shorter(a), a.columns}; }, 0, r_of_qr, r_of_qr},
    {"q_times", TallAndSecond, [](S a, S b) { return S{a.rows, b.columns}; }, 0, q_times, q_times},
    {"householder_signs", Square, [](S a, S) { return S{1, a.rows}; }, 0, householder_signs, householder_signs},
    {"svdvals", Any, [](S a, S) { return S{1, shorter(a)}; }, 0, svdvals, svdvals},
    {"svd", Any, [](S a, S) { return S{1 + a.rows + a.columns, shorter(a)}; }, 4, svd, svd},
    {"full_svd", Any, [](S a, S) { return S{1 + a.rows + a.columns, longer(a)}; }, 4, svd, svd},
}};
// clang-format on

}  // namespace

const MatrixRoutine& find_routine(std::string_view name) {
  const auto* found = std::ranges::find(kRoutines, name, &MatrixRoutine::name);
  if (found == kRoutines.end()) fail_unknown(name);
  return *found;
}

}  // namespace chunkwise::internal
