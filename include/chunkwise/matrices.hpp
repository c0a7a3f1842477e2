#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"
#include "chunkwise/linalg_errors.hpp"

#pragma GCC visibility push(default)
namespace chunkwise::linalg {

// Lazy functions of the matrices in the last two axes, with NumPy's rules. Those that factorise a
// matrix throw BudgetError unless it fits the memory budget, or is tall or wide and they stream it.
// A LinAlgError that depends on the values is thrown when they are evaluated.

Array inv(const Array& x);
/// `b` is a vector if it has one axis.
Array solve(const Array& a, const Array& b);
Array cholesky(const Array& x, bool upper = false);
Array det(const Array& x);
Array matrix_power(const Array& x, std::int64_t n);

struct SignAndLog {
  Array sign;
  Array logabsdet;
};
SignAndLog slogdet(const Array& x);

struct Eigensystem {
  Array eigenvalues;
  Array eigenvectors;
};
/// These two read only the lower triangle, or the upper one.
Eigensystem eigh(const Array& x, bool upper = false);
Array eigvalsh(const Array& x, bool upper = false);
/// The results of these two are complex, whatever their values.
Eigensystem eig(const Array& x);
Array eigvals(const Array& x);

// These stream tall and wide matrices, unless they are asked for a complete basis.

struct Qr {
  Array q;
  Array r;
};
Qr qr(const Array& x, bool complete = false);

struct Svd {
  Array u;
  Array s;
  Array vh;
};
Svd svd(const Array& x, bool full_matrices = true);
Array svdvals(const Array& x);
/// The `k` largest singular values of one matrix, with their vectors. If the square of its shorter
/// side does not fit the budget, this iterates at once until the residuals are within `tolerance`
/// of the largest value.
Svd svd_truncated(const Array& x, std::int64_t k, double tolerance = 1e-8);
/// Singular values up to `rtol` times the largest count as zero. By default it is the longer side
/// times the epsilon of the dtype.
Array pinv(const Array& x, const std::optional<Array>& rtol = {});
Array matrix_rank(const Array& x, const std::optional<Array>& rtol = {});

// These hold no whole matrix, except for norms that are made of singular values.

Array diagonal(const Array& x, std::int64_t offset = 0);
Array trace(const Array& x, std::int64_t offset = 0, std::optional<DType> dtype = {});
Array cross(const Array& a, const Array& b, int axis = -1);
Array vector_norm(const Array& x, const Axes& axis = {}, bool keepdims = false, double ord = 2);
/// "fro", "nuc", or plus or minus 1, 2 or infinity.
using MatrixOrder = std::variant<std::string, double>;
Array matrix_norm(const Array& x, bool keepdims = false, const MatrixOrder& ord = "fro");

}  // namespace chunkwise::linalg
#pragma GCC visibility pop
