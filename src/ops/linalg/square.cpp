// Functions of square matrices: inverses, determinants, powers and eigenvalues.

#include "base/coords.hpp"
#include "base/fail.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/linalg.hpp"
#include "chunkwise/matrices.hpp"
#include "ops/definition.hpp"
#include "ops/linalg/per_matrix.hpp"

namespace chunkwise::linalg {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// In double precision.
SignAndLog sign_and_log(const Stack& a) {
  if (a.rows == 0) return {ones(a.shape_with({})), zeros(a.shape_with({}))};
  const Array both = per_matrix(a.function, "slogdet", a.values);
  return {both[{ellipsis, 0, 0}], real(both[{ellipsis, 1, 0}])};
}

Array lower_half(const Stack& a, bool upper) { return upper ? adjoint(a.values) : a.values; }

Stack as_complex(Stack a) {
  a.values = a.values.astype(complex128);
  a.result_type = promote_types(a.result_type, complex64);
  return a;
}

}  // namespace

Array inv(const Array& x) {
  const Stack a = Stack::of_squares("linalg.inv", x);
  return a.result(per_matrix(a.function, "inv", a.values));
}

Array solve(const Array& a, const Array& b) {
  const Stack left = Stack::of_squares("linalg.solve", a);
  if (b.ndim() == 0) throw ValueError("linalg.solve: b must have at least one axis");
  const Stack right(left.function, b.ndim() == 1 ? b[{Slice{}, newaxis}] : b);
  if (right.rows != left.rows) {
    fail<ValueError>("linalg.solve: mismatch between the rows of the shapes {} and {}",
                     to_string(Coords(a.shape())), to_string(Coords(b.shape())));
  }
  const Array both = zeros(left.shape_with({1, 1}), left.values.dtype()) +
                     zeros(right.shape_with({1, 1}), right.values.dtype());
  const Stack batch(left.function, both);
  const auto spread = [&](const Stack& x) {
    return broadcast_to(x.values.astype(both.dtype()), batch.shape_with({x.rows, x.columns}));
  };
  const Array x = per_matrix(left.function, "solve", spread(left), spread(right));
  return (b.ndim() == 1 ? x[{ellipsis, 0}] : x)
      .astype(promote_types(left.result_type, right.result_type));
}

Array cholesky(const Array& x, bool upper) {
  const Stack a = Stack::of_squares("linalg.cholesky", x);
  const Array factor = per_matrix(a.function, "cholesky", lower_half(a, upper));
  return a.result(upper ? adjoint(factor) : factor);
}

SignAndLog slogdet(const Array& x) {
  const Stack a = Stack::of_squares("linalg.slogdet", x);
  const auto [sign, logarithm] = sign_and_log(a);
  return {a.result(sign), a.real_result(logarithm)};
}

Array det(const Array& x) {
  const Stack a = Stack::of_squares("linalg.det", x);
  const auto [sign, logarithm] = sign_and_log(a);
  return a.result(sign * exp(logarithm));
}

Array matrix_power(const Array& x, std::int64_t n) {
  if (!x.dtype().is_number()) throw TypeError("linalg.matrix_power needs an array of numbers");
  const Stack a = Stack::of_squares("linalg.matrix_power", zeros(x.shape()));
  if (n == 0) return broadcast_to(eye(a.rows, {}, 0, x.dtype()), x.shape()).astype(x.dtype());
  Array power = n < 0 ? inv(x) : x.astype(x.dtype());
  power.set_dims({});
  std::optional<Array> result;
  const auto bits = static_cast<std::uint64_t>(n);
  for (std::uint64_t left = n < 0 ? -bits : bits;; power = matmul(power, power)) {
    if (left % 2 == 1) result = result ? matmul(*result, power) : power;
    left /= 2;
    if (left == 0) return result.value_or(power);
  }
}

Eigensystem eigh(const Array& x, bool upper) {
  const Stack a = Stack::of_squares("linalg.eigh", x);
  const Array both = per_matrix(a.function, upper ? "eigh_upper" : "eigh", a.values);
  return {a.real_result(first_row(both)), a.result(rows_of(both, 1, a.rows))};
}

Array eigvalsh(const Array& x, bool upper) {
  const Stack a = Stack::of_squares("linalg.eigvalsh", x);
  return a.real_result(first_row(per_matrix(a.function, "eigvalsh", lower_half(a, upper))));
}

Eigensystem eig(const Array& x) {
  const Stack a = as_complex(Stack::of_squares("linalg.eig", x));
  const Array both = per_matrix(a.function, "eig", a.values);
  return {a.result(first_row(both)), a.result(rows_of(both, 1, a.rows))};
}

Array eigvals(const Array& x) {
  const Stack a = as_complex(Stack::of_squares("linalg.eigvals", x));
  return a.result(first_row(per_matrix(a.function, "eigvals", a.values)));
}

namespace {

bool is_upper(const std::string& half) {
  if (half == "U" || half == "u") return true;
  if (half != "L" && half != "l") fail<ValueError>("UPLO must be 'L' or 'U', not '{}'", half);
  return false;
}

std::vector<Array> listed(const Eigensystem& system) {
  return {system.eigenvalues, system.eigenvectors};
}

std::vector<Definition> definitions() {
  return {
      {"linalg.inv(x, /)", "Return the inverse of each matrix.", inv},
      {"linalg.solve(x1, x2, /)",
       "Return the solution of `x1 @ x = x2`. `x2` is a vector if it has one axis.", solve},
      {"linalg.cholesky(x, /, *, upper=False)",
       "Return the Cholesky factor of each positive definite matrix.", cholesky},
      {"linalg.det(x, /)", "Return the determinant of each matrix.", det},
      {"linalg.slogdet(x, /)",
       "Return the sign of each determinant, and the logarithm of its absolute value.",
       [](const Array& x) {
         const auto [sign, logarithm] = slogdet(x);
         return std::vector{sign, logarithm};
       }},
      {"linalg.matrix_power(x, n, /)", "Raise each matrix to a whole power.", matrix_power},
      {R"(linalg.eigh(x, /, UPLO="L"))",
       "Return the eigenvalues of each Hermitian matrix in increasing order, and their vectors.",
       [](const Array& x, const std::string& half) { return listed(eigh(x, is_upper(half))); }},
      {R"(linalg.eigvalsh(x, /, UPLO="L"))",
       "Return the eigenvalues of each Hermitian matrix in increasing order.",
       [](const Array& x, const std::string& half) { return eigvalsh(x, is_upper(half)); }},
      {"linalg.eig(x, /)", "Return the complex eigenvalues and eigenvectors of each matrix.",
       [](const Array& x) { return listed(eig(x)); }},
      {"linalg.eigvals(x, /)", "Return the complex eigenvalues of each matrix.", eigvals},
  };
}

const Catalogued kCatalogued("Linear algebra", definitions);

}  // namespace

}  // namespace chunkwise::linalg
