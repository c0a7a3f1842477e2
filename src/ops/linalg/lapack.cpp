#include "ops/linalg/lapack.hpp"

#include <limits>
#include <type_traits>

#include "chunkwise/linalg_errors.hpp"

namespace chunkwise::internal {

// OpenBLAS has no header for these. Fortran takes all by reference, and then each text's length.
using In = const int&;
using Text = const char*;
using Length = std::size_t;
template <class T>
using Getrf = void(In, In, T*, In, int*, int&);
template <class T>
using Gesv = void(In, In, T*, In, int*, T*, In, int&);
template <class T>
using Potrf = void(Text, In, T*, In, int&, Length);
template <class T>
using Geqrf = void(In, In, T*, In, T*, T*, In, int&);
template <class T>
using Ormqr = void(Text, Text, In, In, In, T*, In, T*, T*, In, T*, In, int&, Length, Length);

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {
Getrf<double> dgetrf_;
Getrf<Complex> zgetrf_;
Gesv<double> dgesv_;
Gesv<Complex> zgesv_;
Potrf<double> dpotrf_;
Potrf<Complex> zpotrf_;
Geqrf<double> dgeqrf_;
Geqrf<Complex> zgeqrf_;
Ormqr<double> dormqr_;
Ormqr<Complex> zunmqr_;
void dgesdd_(Text, In, In, double*, In, double*, double*, In, double*, In, double*, In, int*, int&,
             Length);
void zgesdd_(Text, In, In, Complex*, In, double*, Complex*, In, Complex*, In, Complex*, In, double*,
             int*, int&, Length);
void dsyevd_(Text, Text, In, double*, In, double*, double*, In, int*, In, int&, Length, Length);
void zheevd_(Text, Text, In, Complex*, In, double*, Complex*, In, double*, In, int*, In, int&,
             Length, Length);
void dgeev_(Text, Text, In, double*, In, double*, double*, double*, In, double*, In, double*, In,
            int&, Length, Length);
void zgeev_(Text, Text, In, Complex*, In, Complex*, Complex*, In, Complex*, In, Complex*, In,
            double*, int&, Length, Length);

/// All that LAPACK needs of Fortran's runtime. Our copy of the archive calls this instead.
void chunkwise_blas_concatenate(Length room, char* out, Length first_length, Text first,
                                Length second_length, Text second) {
  std::fill_n(out, room, ' ');
  const Length used = std::min(room, first_length);
  std::copy_n(second, std::min(room - used, second_length), std::copy_n(first, used, out));
}
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)

namespace {

template <class T>
constexpr bool kIsReal = std::is_same_v<T, double>;

template <class T>
auto* either(auto* for_real, auto* for_complex) {
  if constexpr (kIsReal<T>) {
    return for_real;
  } else {
    return for_complex;
  }
}

/// Calls `driver(work, length, status)` to ask for the length, and then to run. Returns the status.
template <class T, class Driver>
int with_workspace(Scratch& scratch, Driver driver) {
  int status = 0;
  T wanted{};
  driver(&wanted, -1, status);
  const int length = std::max(static_cast<int>(std::real(wanted)), 1);
  const Scratch::Frame frame(scratch);
  driver(scratch.take_array<T>(length).data(), length, status);
  return status;
}

}  // namespace

template <class T>
std::span<int> Lapack<T>::lu(const Matrix<T>& a) const {
  const std::span pivots = scratch.take_array<int>(a.rows);
  int status = 0;
  either<T>(dgetrf_, zgetrf_)(a.rows, a.rows, a.data, a.rows, pivots.data(), status);
  return status == 0 ? pivots : std::span<int>();
}

template <class T>
void Lapack<T>::solve(const Matrix<T>& a, const Matrix<T>& b) const {
  int* pivots = scratch.take_array<int>(a.rows).data();
  int status = 0;
  either<T>(dgesv_, zgesv_)(a.rows, b.columns, a.data, a.rows, pivots, b.data, b.rows, status);
  if (status != 0) throw LinAlgError("Singular matrix");
}

template <class T>
void Lapack<T>::cholesky(const Matrix<T>& a) const {
  int status = 0;
  either<T>(dpotrf_, zpotrf_)("L", a.rows, a.data, a.rows, status, 1);
  if (status != 0) throw LinAlgError("Matrix is not positive definite");
}

template <class T>
std::span<T> Lapack<T>::qr(const Matrix<T>& a) const {
  const std::span factors = scratch.take_array<T>(std::min(a.rows, a.columns));
  with_workspace<T>(scratch, [&](T* work, int length, int& status) {
    either<T>(dgeqrf_, zgeqrf_)(a.rows, a.columns, a.data, a.rows, factors.data(), work, length,
                                status);
  });
  return factors;
}

template <class T>
void Lapack<T>::apply_q(const Matrix<T>& a, std::span<T> factors, const Matrix<T>& c) const {
  with_workspace<T>(scratch, [&](T* work, int length, int& status) {
    either<T>(dormqr_, zunmqr_)("L", "N", c.rows, c.columns, static_cast<int>(factors.size()),
                                a.data, a.rows, factors.data(), c.data, c.rows, work, length,
                                status, 1, 1);
  });
}

template <class T>
Matrix<double> Lapack<T>::svd(const Matrix<T>& a, const Matrix<T>& u, const Matrix<T>& vh) const {
  const int count = std::min(a.rows, a.columns);
  const auto values = Matrix<double>::take(scratch, 1, count);
  bool has_nan = false;
  bool has_infinity = false;
  a.for_each([&](int row, int column) {
    const T value = a(row, column);
    has_nan = has_nan || std::isnan(std::real(value)) || std::isnan(std::imag(value));
    has_infinity = has_infinity || std::isinf(std::real(value)) || std::isinf(std::imag(value));
  });
  if (has_nan) throw LinAlgError("SVD did not converge: the matrix holds NaN");
  // LAPACK may never return from these.
  if (has_infinity) {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    u.fill(kNan);
    vh.fill(kNan);
    values.fill(kNan);
    return values;
  }
  const Text job = u.rows == 0 ? "N" : u.columns == count && vh.rows == count ? "S" : "A";
  const auto size = static_cast<std::size_t>(count);
  int* integers = scratch.take_array<int>(8 * size).data();
  const int vh_rows = std::max(vh.rows, 1);
  const int failure = with_workspace<T>(scratch, [&](T* work, int length, int& status) {
    if constexpr (kIsReal<T>) {
      dgesdd_(job, a.rows, a.columns, a.data, a.rows, values.data, u.data, a.rows, vh.data, vh_rows,
              work, length, integers, status, 1);
    } else {
      const std::size_t longer = std::max(a.rows, a.columns);
      const std::size_t each = u.rows == 0 ? 7 : std::max(5 * size + 7, 2 * (longer + size) + 1);
      const Scratch::Frame frame(scratch);
      zgesdd_(job, a.rows, a.columns, a.data, a.rows, values.data, u.data, a.rows, vh.data, vh_rows,
              work, length, scratch.take_array<double>(size * each).data(), integers, status, 1);
    }
  });
  if (failure != 0) throw LinAlgError("SVD did not converge");
  return values;
}

template <class T>
Matrix<double> Lapack<T>::eigh(const Matrix<T>& a, bool upper, bool with_vectors) const {
  const int n = a.rows;
  const auto values = Matrix<double>::take(scratch, 1, n);
  const Text job = with_vectors ? "V" : "N";
  const Text half = upper ? "U" : "L";
  const int integer_count = 3 + 5 * n;
  int* integers = scratch.take_array<int>(integer_count).data();
  const int failure = with_workspace<T>(scratch, [&](T* work, int length, int& status) {
    if constexpr (kIsReal<T>) {
      dsyevd_(job, half, n, a.data, n, values.data, work, length, integers, integer_count, status,
              1, 1);
    } else {
      const int real_count = with_vectors ? 1 + 5 * n + 2 * n * n : n;
      const Scratch::Frame frame(scratch);
      zheevd_(job, half, n, a.data, n, values.data, work, length,
              scratch.take_array<double>(real_count).data(), real_count, integers, integer_count,
              status, 1, 1);
    }
  });
  if (failure != 0) throw LinAlgError("Eigenvalues did not converge");
  return values;
}

template <class T>
Matrix<Complex> Lapack<T>::eig(const Matrix<T>& a, const Matrix<Complex>& vectors) const {
  const int n = a.rows;
  const auto values = Matrix<Complex>::take(scratch, 1, n);
  const auto reals = Matrix<double>::take(scratch, n, 2);
  const auto parts = Matrix<double>::take(scratch, n, kIsReal<T> ? vectors.columns : 0);
  const Text job = vectors.rows == 0 ? "N" : "V";
  const int failure = with_workspace<T>(scratch, [&](T* work, int length, int& status) {
    if constexpr (kIsReal<T>) {
      dgeev_("N", job, n, a.data, n, &reals(0, 0), &reals(0, 1), nullptr, 1, parts.data, n, work,
             length, status, 1, 1);
    } else {
      zgeev_("N", job, n, a.data, n, values.data, nullptr, 1, vectors.data, n, work, length,
             reals.data, status, 1, 1);
    }
  });
  if (failure != 0) throw LinAlgError("Eigenvalues did not converge");
  if constexpr (kIsReal<T>) {
    for (int i = 0; i < n; ++i) values(0, i) = {reals(i, 0), reals(i, 1)};
    // A conjugate pair shares two columns: the real part, and the imaginary part of the first.
    vectors.for_each([&](int row, int i) {
      vectors(row, i) = reals(i, 1) > 0   ? Complex(parts(row, i), parts(row, i + 1))
                        : reals(i, 1) < 0 ? Complex(parts(row, i - 1), -parts(row, i))
                                          : Complex(parts(row, i));
    });
  }
  return values;
}

template struct Lapack<double>;
template struct Lapack<Complex>;

}  // namespace chunkwise::internal
