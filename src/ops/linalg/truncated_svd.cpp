// The leading singular values and vectors of a matrix of any size.

#include "base/coords.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/linalg.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/random.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/linalg/decompositions.hpp"

namespace chunkwise::linalg {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// Orthonormal columns whose span holds the `k` leading right singular vectors of `a`, by subspace
/// iteration. Each round reads `a` twice.
Array leading_subspace(const Stack& a, std::int64_t k, double tolerance) {
  constexpr int kMaxRounds = 300;
  // The error falls with the ratio of the k-th value to the first one beyond the subspace.
  const std::int64_t width = std::min(a.columns, 2 * k + 20);
  const Array start = random::Generator(0).standard_normal({.size = Shape{a.columns, width}});
  Array basis = reduced_qr({a.function, start}).q.compute();
  for (int round = 0; round < kMaxRounds; ++round) {
    const Array image = reduced_qr({a.function, matmul(a.values, basis)}).q;
    const Svd lazy = reduced_svd({a.function, matmul(adjoint(a.values), image)});
    const std::vector<Array> next = compute({lazy.u, lazy.s});
    const Array leading = first_columns(next[0] * next[1], k);
    const Array outside = leading - matmul(basis, matmul(adjoint(basis), leading));
    const auto residual = max(vector_norm(outside, 0)).item<double>();
    basis = next[0];
    if (residual <= tolerance * next[1][{0}].item<double>()) return basis;
  }
  fail<LinAlgError>(
      "{} did not converge in {} rounds, as the singular values lie close together; raise "
      "`tolerance`, or the option `memory`",
      a.function, kMaxRounds);
}

Svd by_iteration(const Stack& tall, std::int64_t k, double tolerance) {
  const Array basis = leading_subspace(tall, k, tolerance);
  const auto [u, s, vh] = reduced_svd({tall.function, matmul(tall.values, basis)}, k);
  return {u, s, matmul(vh, adjoint(basis))};
}

}  // namespace

Svd svd_truncated(const Array& x, std::int64_t k, double tolerance) {
  const Stack a("linalg.svd_truncated", x);
  if (x.ndim() != 2) {
    fail<ValueError>("{} takes one matrix, not the shape {}; reshape it first", a.function,
                     to_string(Coords(x.shape())));
  }
  const std::int64_t shorter = std::min(a.rows, a.columns);
  if (k < 1 || k > shorter) fail<ValueError>("k must be from 1 to {}, not {}", shorter, k);
  if (!(tolerance > 0)) fail<ValueError>("tolerance must be positive, not {}", tolerance);
  try {
    return as_result(a, reduced_svd(a, k));
  } catch (const BudgetError&) {
    if (a.rows >= a.columns) return as_result(a, by_iteration(a, k, tolerance));
    const auto [v, s, uh] = by_iteration({a.function, adjoint(a.values)}, k, tolerance);
    return as_result(a, {adjoint(uh), s, adjoint(v)});
  }
}

}  // namespace chunkwise::linalg
