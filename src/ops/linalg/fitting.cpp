// `polyfit` and `linalg.lstsq`.

#include "chunkwise/fitting.hpp"

#include <cmath>
#include <limits>

#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/linalg.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/arrange/parts.hpp"
#include "ops/definition.hpp"
#include "ops/linalg/decompositions.hpp"
#include "ops/linalg/lane_fits.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Fit {
  Array coefficients;
  Array residuals;
};

/// `x` in double precision, with `axis` first and no names of dimensions.
Array lanes_of(std::string_view function, const Array& x, int axis = 0) {
  if (!x.dtype().is_number()) refuse_dtype(function, x.dtype());
  return moveaxis(make_array(cast(node_of(x), promote_types(x.dtype(), float64))), {axis}, {0});
}

/// Gives `result`, whose last axes are those of `y` but for `axis`, their names.
Array named_like(const Array& result, const Array& y, int axis) {
  Dims dims = y.dims();
  if (dims.empty()) return result;
  dims.erase(dims.begin() + normalize_axis(axis, y.ndim()));
  dims.insert(dims.begin(), result.ndim() - dims.size(), "");
  return make_array(node_of(result), dims);
}

/// The power of two near the size of the largest element, by which to divide without rounding.
double magnitude_of(std::string_view function, const Array& x) {
  const auto largest = max(abs(x), {.initial = 0}).item<double>();
  if (!std::isfinite(largest))
    fail<LinAlgError>("{}: the predictors must not contain infs or NaNs", function);
  return largest == 0 ? 1 : std::ldexp(1.0, std::ilogb(largest));
}

/// As in LAPACK, a negative `rcond` stands for the precision of the machine.
Cutoff rule_for(const FitOptions& options, DType dtype, bool normalises) {
  const bool is_negative = options.rcond && *options.rcond < 0;
  return {is_negative ? epsilon_of(float64) / 2 : options.rcond, epsilon_of(dtype), normalises};
}

Array is_significant(const Array& s, const Stack& a, const Cutoff& rule) {
  const auto longer = static_cast<double>(std::max(a.rows, a.columns));
  return s > first_columns(s, 1) * rule.rcond.value_or(rule.epsilon * longer);
}

/// All lanes share one decomposition. The residuals take a second read.
Fit fit_together(const Stack& a, const Array& b, const Cutoff& rule) {
  const Array lengths = linalg::vector_norm(a.values, 0);
  const Array scales = rule.normalises ? where(lengths > 0, lengths, 1.0) : ones({a.columns});
  const auto [u, s, vh] = reduced_svd({a.function, a.values / scales});
  const Array inverses = where(is_significant(s, a, rule), 1.0 / s, 0.0);
  const Array x = tensordot(adjoint(vh / scales) * inverses, tensordot(adjoint(u), b, 1), 1);
  return {x, sum(square(abs(b - tensordot(a.values, x, 1))), {.axis = 0})};
}

Fit fit_real_lanes(const Array& a, const Array& b, const Cutoff& rule) {
  const Array both = make_array(fit_lanes(node_of(a), node_of(b), rule));
  return {both[{Slice{0, -1}}], both[{-1}]};
}

Fit fit(const Stack& a, const Array& b, bool skips, const Cutoff& rule) {
  if (!skips || a.values.size() == 0) return fit_together(a, b, rule);
  if (!a.values.dtype().is_complex() && !b.dtype().is_complex())
    return fit_real_lanes(a.values, b, rule);
  // A complex system is a real one of twice the size.
  const Array re = real(a.values);
  const Array im = imag(a.values);
  const auto or_gap = [&](const Array& part) { return where(isnan(b), kNan, part); };
  Cutoff doubled = rule;
  doubled.epsilon /= 2;
  const auto [x, residuals] = fit_real_lanes(concat({concat({re, -im}, 1), concat({im, re}, 1)}),
                                             concat({or_gap(real(b)), or_gap(imag(b))}), doubled);
  return {x[{Slice{0, a.columns}}] + x[{Slice{a.columns}}] * Complex(0, 1), residuals};
}

}  // namespace

Array polyfit(const Array& x, const Array& y, int degree, const FitOptions& options,
              const std::optional<Array>& weights) {
  constexpr std::string_view kName = "polyfit";
  if (degree < 0) fail<ValueError>("polyfit: deg must not be negative, but is {}", degree);
  if (x.ndim() != 1 || x.size() == 0) throw TypeError("polyfit: x must be a non-empty vector");
  if (y.ndim() == 0) throw TypeError("polyfit: y must have at least one axis");
  Array b = lanes_of(kName, y, options.axis);
  if (b.shape()[0] != x.size()) {
    fail<TypeError>("polyfit: x and y must have the same length, not {} and {}", x.size(),
                    b.shape()[0]);
  }
  if (weights && weights->shape() != x.shape())
    throw TypeError("polyfit: w must be a vector of the same length as x");

  const Array places = lanes_of(
      kName, x.dtype().is_time() ? where(isnat(x), kNan, x.astype(int64).astype(float64)) : x);
  // The powers of nanoseconds since 1970 soon overflow.
  const double unit = magnitude_of(kName, places);
  const Array exponents = arange(degree, -1, -1, float64);
  Array powers = pow(places[{Slice{}, newaxis}] / unit, exponents);
  Array scales = exp2(exponents * -std::log2(unit));
  if (weights) {
    const Array given = lanes_of(kName, *weights);
    const Array relative = given / magnitude_of(kName, given);
    powers = powers * laid_along(relative, 0, powers.ndim());
    b = b * laid_along(relative, 0, b.ndim());
  }
  const Fit result = fit({kName, powers}, b, options.skipna && is_inexact(y.dtype()),
                         rule_for(options, x.dtype(), true));
  return named_like(result.coefficients * laid_along(scales, 0, b.ndim()), y, options.axis);
}

linalg::LeastSquares linalg::lstsq(const Array& a, const Array& b, const FitOptions& options) {
  Stack matrix("linalg.lstsq", a);
  if (b.dtype() == float16) refuse_dtype(matrix.function, b.dtype());
  if (a.ndim() != 2 || b.ndim() == 0 ||
      b.shape()[normalize_axis(options.axis, b.ndim())] != matrix.rows) {
    fail<LinAlgError>("linalg.lstsq: incompatible dimensions {} and {}",
                      to_string(Coords(a.shape())), to_string(Coords(b.shape())));
  }
  const Array lanes = lanes_of(matrix.function, b, options.axis);
  const double unit = magnitude_of(matrix.function, matrix.values);
  matrix.values = matrix.values / unit;
  matrix.result_type =
      promote_types(matrix.result_type, is_inexact(b.dtype()) ? b.dtype() : float64);

  const Cutoff rule = rule_for(options, float64, false);
  const Array s = singular_values(matrix).compute();
  const auto rank = count_nonzero(is_significant(s, matrix, rule)).item<std::int32_t>();
  const auto [x, squares] = fit(matrix, lanes, options.skipna && is_inexact(b.dtype()), rule);
  const Array residuals = rank != matrix.columns || matrix.rows <= matrix.columns ? zeros({0})
                          : b.ndim() == 1 ? reshape(squares, {1})
                                          : named_like(squares, b, options.axis);
  return {named_like(matrix.result(x / unit), b, options.axis), matrix.real_result(residuals),
          full({}, rank, int32), matrix.real_result(s * unit)};
}

namespace {

std::vector<Definition> definitions() {
  return {
      {"polyfit(x, y, deg, rcond=None, *, w=None, axis=0, skipna=True)",
       "Fit a polynomial in `x` to each lane of `y`, skipping its NaN. The coefficients lie along "
       "the first axis, with the highest power first. `x` is read at once.",
       [](const Array& x, const Array& y, int degree, std::optional<double> rcond,
          const std::optional<Array>& weights, int axis,
          bool skipna) { return polyfit(x, y, degree, {axis, skipna, rcond}, weights); },
       {},
       false},
      {"linalg.lstsq(a, b, rcond=None, *, axis=0, skipna=True)",
       "Fit the columns of `a` to each lane of `b`, skipping its NaN. Returns the coefficients "
       "along the first axis, the sums of squared residuals, and the rank and singular values of "
       "`a`, which is read at once.",
       [](const Array& a, const Array& b, std::optional<double> rcond, int axis, bool skipna) {
         const auto [x, residuals, rank, s] = linalg::lstsq(a, b, {axis, skipna, rcond});
         return std::vector{x, residuals, rank, s};
       },
       {},
       false},
  };
}

const Catalogued kCatalogued("Linear algebra", definitions);

}  // namespace

}  // namespace chunkwise
