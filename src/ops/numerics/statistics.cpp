// Weighted averages, covariances and correlations.

#include <algorithm>
#include <cmath>

#include "api/axes.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/linalg.hpp"
#include "chunkwise/matrices.hpp"
#include "chunkwise/numerics.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/arrange/parts.hpp"
#include "ops/definition.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// The weights with the axes of `a`.
Array aligned(const Array& weights, const Array& a, const Axes& axis) {
  if (weights.shape() == a.shape()) return unnamed(weights);
  if (!axis.list()) throw TypeError("axis must be given when the shapes of a and weights differ");
  const std::vector<int> axes = axis_list(axis, a.ndim());
  Shape wanted;
  for (const int each : axes) wanted.push_back(a.shape()[each]);
  if (weights.shape() != wanted) {
    fail<ValueError>("weights of shape {} do not fit axes of shape {}",
                     to_string(Coords(weights.shape())), to_string(Coords(wanted)));
  }
  return make_array(placed_along(node_of(weights), axes, a.ndim()));
}

/// The average, and the sums of its weights.
std::vector<Array> average_and_weight(const Array& a, const AverageOptions& options) {
  ReduceOptions along{.axis = options.axis, .keepdims = options.keepdims};
  if (!options.weights) {
    const Array plain = mean(a, along);
    if (plain.size() == 0) throw ZeroDivisionError("an average needs a result that is not empty");
    return {plain, full_like(plain, a.size() / plain.size())};
  }
  const Array weights = aligned(*options.weights, a, options.axis);
  DType dtype = promote_types(a.dtype(), weights.dtype());
  if (!dtype.is_number()) refuse_dtype("a weighted average", dtype);
  if (a.dtype().is_integer() || a.dtype().is_bool()) dtype = promote_types(dtype, float64);
  along.dtype = dtype;
  const Array total = sum(weights, along);
  if (any(total == 0).item<bool>())
    throw ZeroDivisionError("the weights sum to zero, so they cannot be normalized");
  const Array result = sum(a.astype(dtype) * weights.astype(dtype), along) / total;
  return {result, broadcast_to(total, result.shape()).astype(dtype)};
}

Array as_matrix(const Array& given, std::string_view name) {
  if (given.ndim() > 2) fail<ValueError>("{} has {} axes, and may have 2", name, given.ndim());
  return given.ndim() == 2 ? unnamed(given) : reshape(unnamed(given), {1, given.size()});
}

/// One row for each variable.
Array variables_of(const Array& m, const CovarianceOptions& options) {
  DType dtype = promote_types(m.dtype(), float64);
  if (options.y) dtype = promote_types(dtype, options.y->dtype());
  dtype = options.dtype.value_or(dtype);
  if (!dtype.is_float() && !dtype.is_complex()) refuse_dtype("cov", dtype);
  Array rows = as_matrix(m, "m").astype(dtype);
  if (!options.rowvar && m.ndim() == 2) rows = permute_dims(rows);
  if (!options.y || rows.shape()[0] == 0) return rows;
  const Array more = as_matrix(*options.y, "y").astype(dtype);
  return concat({rows, !options.rowvar && more.shape()[0] != 1 ? permute_dims(more) : more});
}

Array checked_weights(const Array& given, std::string_view name, std::int64_t observations) {
  if (given.shape() != Shape{observations}) {
    fail<Error>("{} of shape {} do not fit {} observations", name, to_string(Coords(given.shape())),
                observations);
  }
  Array weights = unnamed(given).astype(float64);
  if (any(weights < 0).item<bool>()) fail<ValueError>("{} cannot be negative", name);
  return weights;
}

std::vector<Definition> definitions() {
  using Optional = const std::optional<Array>&;
  return {
      {"average(a, axis=None, weights=None, returned=False, *, keepdims=False)",
       "Return the weighted mean, and with `returned` the sums of the weights too. Those sums are "
       "checked at once.",
       [](const Array& a, const Axes& axis, Optional weights, bool returned, bool keepdims) {
         const std::vector<Array> both = average_and_weight(a, {axis, weights, keepdims});
         return returned ? tuple_of(both) : Argument{both.front()};
       }},
      {"cov(m, y=None, rowvar=True, bias=False, ddof=None, fweights=None, aweights=None, *, "
       "dtype=None)",
       "Return the covariances of the rows, or of the columns.",
       [](const Array& m, Optional y, bool rowvar, bool bias, std::optional<double> ddof,
          Optional fweights, Optional aweights, std::optional<DType> dtype) {
         if (ddof && *ddof != std::floor(*ddof))
           fail<ValueError>("ddof must be an integer, not {}", *ddof);
         return cov(m, {y, rowvar, ddof.value_or(bias ? 0 : 1), fweights, aweights, dtype});
       }},
      {"corrcoef(x, y=None, rowvar=True, *, dtype=None)",
       "Return Pearson's correlations of the rows, or of the columns.",
       [](const Array& x, Optional y, bool rowvar, std::optional<DType> dtype) {
         return corrcoef(x, {.y = y, .rowvar = rowvar, .dtype = dtype});
       }},
  };
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

Array average(const Array& a, const AverageOptions& options) {
  return average_and_weight(a, options).front();
}

Array cov(const Array& m, const CovarianceOptions& options) {
  const Array rows = variables_of(m, options);
  if (rows.shape()[0] == 0) return zeros({0, 0});
  const std::int64_t count = rows.shape()[1];
  std::optional<Array> weights;
  if (options.fweights) {
    weights = checked_weights(*options.fweights, "fweights", count);
    if (any(*weights != rint(*weights)).item<bool>()) throw TypeError("fweights must be integers");
  }
  Operand lost = options.correction;
  if (options.aweights) {
    const Array importance = checked_weights(*options.aweights, "aweights", count);
    weights = weights ? *weights * importance : importance;
    lost = options.correction * sum(*weights * importance) / sum(*weights);
  }
  const Array freedom = subtract(weights ? Operand(sum(*weights)) : Operand(count), lost);
  const Array centred = (rows - average(rows, {1, weights, true})).astype(rows.dtype());
  const Array other = permute_dims(weights ? centred * *weights : centred);
  const Array products = matmul(centred, other.dtype().is_complex() ? conj(other) : other);
  return squeeze(products * (1.0 / maximum(freedom, 0.0))).astype(products.dtype());
}

Array corrcoef(const Array& x, const CovarianceOptions& options) {
  const Array covariances = cov(x, options);
  if (covariances.ndim() == 0) return divide(covariances, covariances);
  const Array spread = sqrt(real(linalg::diagonal(covariances)));
  const Array ratios = covariances / expand_dims(spread, 1) / spread;
  // Rounding may have taken them past 1.
  const Array bounded = clip(real(ratios), -1, 1);
  return ratios.dtype().is_complex() ? bounded + clip(imag(ratios), -1, 1) * Scalar::complex(0, 1)
                                     : bounded;
}

}  // namespace chunkwise
