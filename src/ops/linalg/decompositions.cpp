// QR and SVD, and what follows from singular values.

#include "ops/linalg/decompositions.hpp"

#include "base/fail.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/linalg.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/linalg/tall_qr.hpp"

namespace chunkwise::internal {

namespace {

bool is_tall(const Stack& a) {
  return a.values.size() != 0 && TallQr::suits(a.rows, a.columns, a.values.dtype());
}

bool is_wide(const Stack& a) {
  return a.values.size() != 0 && TallQr::suits(a.columns, a.rows, a.values.dtype());
}

Array identities(const Stack& a, std::int64_t side) {
  return broadcast_to(eye(side), a.shape_with({side, side}));
}

linalg::Qr whole_qr(const Stack& a, std::string_view routine) {
  const Array both = per_matrix(a.function, routine, a.values);
  return {rows_of(both, 0, a.rows), matrix_transpose(rows_of(both, a.rows, a.columns))};
}

/// With at most `vectors` on each side, and as many singular values as both sides have.
linalg::Svd whole_svd(const Stack& a, std::string_view routine, std::int64_t vectors) {
  const Array all = per_matrix(a.function, routine, a.values);
  return {first_columns(rows_of(all, 1, a.rows), std::min(vectors, a.rows)),
          real(first_columns(first_row(all), std::min({vectors, a.rows, a.columns}))),
          matrix_transpose(
              first_columns(rows_of(all, 1 + a.rows, a.columns), std::min(vectors, a.columns)))};
}

/// Whether each of the singular values `s` counts.
Array is_significant(const Stack& a, const Array& s, const std::optional<Array>& rtol) {
  const Array largest = first_columns(s, 1);
  if (rtol) return s > largest * expand_dims(*rtol, -1);
  const auto longer = static_cast<double>(std::max(a.rows, a.columns));
  return s > largest * (longer * epsilon_of(a.result_type));
}

}  // namespace

linalg::Qr reduced_qr(const Stack& a) {
  if (is_tall(a)) {
    const TallQr factors(a.function, a.values);
    return {factors.q(), factors.r()};
  }
  if (!is_wide(a)) return whole_qr(a, "qr");
  const Array q = whole_qr({a.function, first_columns(a.values, a.rows)}, "qr").q;
  return {q, triu(matmul(adjoint(q), a.values))};
}

linalg::Svd reduced_svd(const Stack& a, std::optional<std::int64_t> count) {
  const std::int64_t vectors = count.value_or(std::min(a.rows, a.columns));
  if (is_tall(a)) {
    const TallQr factors(a.function, a.values);
    const auto [u, s, vh] = whole_svd({a.function, factors.r()}, "svd", vectors);
    return {factors.q_times(u), s, vh};
  }
  if (!is_wide(a)) return whole_svd(a, "svd", vectors);
  const TallQr factors(a.function, adjoint(a.values));
  const auto [u, s, vh] = whole_svd({a.function, adjoint(factors.r())}, "svd", vectors);
  return {u, s, adjoint(factors.q_times(adjoint(vh)))};
}

Array singular_values(const Stack& a) {
  const Array small = is_tall(a)   ? TallQr(a.function, a.values).unsigned_r()
                      : is_wide(a) ? TallQr(a.function, matrix_transpose(a.values)).unsigned_r()
                                   : a.values;
  return real(first_row(per_matrix(a.function, "svdvals", small)));
}

}  // namespace chunkwise::internal

namespace chunkwise::linalg {

using namespace internal;  // NOLINT(google-build-using-namespace)

Qr qr(const Array& x, bool complete) {
  const Stack a("linalg.qr", x);
  const auto [q, r] = !complete || a.rows <= a.columns ? reduced_qr(a)
                      : a.columns == 0                 ? Qr{identities(a, a.rows), a.values}
                                                       : whole_qr(a, "complete_qr");
  return {a.result(q), a.result(r)};
}

Svd svd(const Array& x, bool full_matrices) {
  const Stack a("linalg.svd", x);
  if (!full_matrices || a.rows == a.columns) return as_result(a, reduced_svd(a));
  if (a.rows == 0 || a.columns == 0)
    return as_result(a,
                     {identities(a, a.rows), zeros(a.shape_with({0})), identities(a, a.columns)});
  return as_result(a, whole_svd(a, "full_svd", std::max(a.rows, a.columns)));
}

Array svdvals(const Array& x) {
  const Stack a("linalg.svdvals", x);
  return a.real_result(singular_values(a));
}

Array pinv(const Array& x, const std::optional<Array>& rtol) {
  const Stack a("linalg.pinv", x);
  const auto [u, s, vh] = reduced_svd(a);
  const Array inverses = where(is_significant(a, s, rtol), 1.0 / s, 0.0);
  return a.result(matmul(adjoint(vh) * expand_dims(inverses, -2), adjoint(u)));
}

Array matrix_rank(const Array& x, const std::optional<Array>& rtol) {
  if (x.ndim() < 2) return any(x).astype(int64);
  const Stack a("linalg.matrix_rank", x);
  return count_nonzero(is_significant(a, singular_values(a), rtol), {.axis = -1});
}

namespace {

std::vector<Array> listed(const Svd& factors) { return {factors.u, factors.s, factors.vh}; }

std::vector<Definition> definitions() {
  return {
      {R"(linalg.qr(x, /, mode="reduced"))",
       "Return the factors Q and R of each matrix. Tall and wide ones may be larger than memory, "
       "unless Q is tall and `mode` is \"complete\".",
       [](const Array& x, const std::string& mode) {
         if (mode != "reduced" && mode != "complete" && mode != "r")
           fail<ValueError>("mode must be 'reduced', 'complete' or 'r', not '{}'", mode);
         const auto [q, r] = qr(x, mode == "complete");
         return mode == "r" ? Argument{r} : tuple_of(std::vector{q, r});
       }},
      {"linalg.svd(x, /, full_matrices=True, compute_uv=True)",
       "Return the factors U, S and Vh of each matrix. Without `full_matrices`, tall and wide ones "
       "may be larger than memory.",
       [](const Array& x, bool full_matrices, bool compute_uv) {
         return compute_uv ? tuple_of(listed(svd(x, full_matrices))) : Argument{svdvals(x)};
       }},
      {"linalg.svd_truncated(x, k, *, tolerance=1e-8)",
       "Return U, S and Vh for the `k` largest singular values of a matrix of any size. If the "
       "square of its shorter side does not fit the memory budget, this iterates at once, until "
       "the residuals are within `tolerance` of the largest value.",
       [](const Array& x, std::int64_t k, double tolerance) {
         return listed(svd_truncated(x, k, tolerance));
       }},
      {"linalg.svdvals(x, /)", "Return the singular values of each matrix, the largest first.",
       svdvals},
      {"linalg.pinv(x, /, *, rtol=None)",
       "Return the pseudo-inverse of each matrix. Singular values up to `rtol` times the largest "
       "count as zero.",
       pinv},
      {"linalg.matrix_rank(x, /, *, rtol=None)",
       "Count the singular values of each matrix that exceed `rtol` times the largest.",
       matrix_rank},
  };
}

const Catalogued kCatalogued("Linear algebra", definitions);

}  // namespace

}  // namespace chunkwise::linalg
