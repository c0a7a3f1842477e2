#include <fmt/format.h>

#include <array>

#include "api/axes.hpp"
#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/order_statistics.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/quantile/quantile.hpp"
#include "ops/reduce/reductions.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

using Method = QuantileRule::Method;

constexpr std::array<std::pair<std::string_view, Method>, 13> kMethods{{
    {"inverted_cdf", Method::InvertedCdf},
    {"averaged_inverted_cdf", Method::AveragedInvertedCdf},
    {"closest_observation", Method::ClosestObservation},
    {"interpolated_inverted_cdf", Method::InterpolatedInvertedCdf},
    {"hazen", Method::Hazen},
    {"weibull", Method::Weibull},
    {"linear", Method::Linear},
    {"median_unbiased", Method::MedianUnbiased},
    {"normal_unbiased", Method::NormalUnbiased},
    {"lower", Method::Lower},
    {"higher", Method::Higher},
    {"midpoint", Method::Midpoint},
    {"nearest", Method::Nearest},
}};

Method parse_method(std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto& [known, method] : kMethods) {
    if (known == name) return method;
    names.push_back(known);
  }
  fail<ValueError>("method must be one of {}, not '{}'", fmt::join(names, ", "), name);
}

}  // namespace

QuantileRule internal::quantile_rule(const Term& q, std::string_view method, bool skip_nan) {
  const DType dtype = q.node()->dtype();
  if (!dtype.is_real()) fail<TypeError>("q must be real, not {}", dtype.name());
  QuantileRule rule{
      parse_method(method),
      q.scalar() != nullptr ? std::vector{q.scalar()->as<double>()} : evaluate_as<double>(q.node()),
      skip_nan, float_or_float64(dtype)};
  for (const double value : rule.q) {
    if (value >= 0 && value <= 1) continue;
    fail<ValueError>("quantiles must be in the range [0, 1], but one is {}", value);
  }
  // For q = 0 or 1, given as integers, NumPy keeps the type of the values.
  if (rule.method == Method::Linear && !dtype.is_float()) rule.method = Method::Lower;
  return rule;
}

DType internal::quantile_type(DType values, const Term& q, const QuantileRule& rule) {
  if (!values.is_real()) refuse_dtype("quantile", values);
  if (!rule.interpolates()) return values;
  if (values.is_bool()) throw TypeError("booleans cannot be interpolated; use the method 'lower'");
  return q.is_weak() ? float_or_float64(values) : promote_types(values, rule.q_type);
}

namespace {

Array quantiles_of(const Array& a, const Term& q, const QuantileOptions& options, bool skip_nan) {
  const NodePtr input = node_of(a);
  const QuantileRequest request{quantile_rule(q, options.method, skip_nan),
                                axis_flags(options.axis, input->rank())};
  DType dtype = quantile_type(input->dtype(), q, request.rule);
  Coords shape = q.node()->shape();
  for (int axis = 0; axis < input->rank(); ++axis) {
    const std::int64_t extent = input->shape()[axis];
    if (request.axes[axis] && extent == 0 && !skip_nan) {
      fail<IndexError>("axis {} has no elements to take a quantile of", axis);
    }
    shape.push_back(request.axes[axis] ? 1 : extent);
  }
  if (input->size() == 0 && skip_nan) dtype = float_or_float64(input->dtype());
  return with_axes_of(a, reshaped(quantiles(input, request, dtype), shape), request.axes,
                      options.keepdims);
}

Operand fractions(const Operand& percents) {
  // A plain number must stay one, so that it leaves the result's dtype to the array.
  const Scalar* number = percents.scalar();
  if (number != nullptr && number->is_weak() && number->dtype().is_real())
    return number->as<double>() / 100;
  return array_of(percents) / 100;
}

}  // namespace

Array quantile(const Array& a, const Operand& q, const QuantileOptions& options) {
  return quantiles_of(a, term_of(q), options, false);
}

Array nanquantile(const Array& a, const Operand& q, const QuantileOptions& options) {
  return quantiles_of(a, term_of(q), options, true);
}

Array percentile(const Array& a, const Operand& q, const QuantileOptions& options) {
  return quantile(a, fractions(q), options);
}

Array nanpercentile(const Array& a, const Operand& q, const QuantileOptions& options) {
  return nanquantile(a, fractions(q), options);
}

namespace {

Array numpy_form(Called called, const Array& a, const Operand& given, const Axes& axis,
                 const std::string& method, bool keepdims, const std::optional<Array>& weights) {
  const Operand q = called.name.ends_with("percentile") ? fractions(given) : given;
  const bool skip_nan = called.name.starts_with("nan");
  if (!weights) return quantiles_of(a, term_of(q), {axis, keepdims, method}, skip_nan);
  if (method != "inverted_cdf") {
    fail<ValueError>("only the method 'inverted_cdf' takes weights, not '{}'", method);
  }
  return weighted_quantile(a, q, *weights, {axis, keepdims, skip_nan});
}

Definition row(const std::string& name, const std::string& doc) {
  return {
      name +
          R"((a, q, axis=None, out=None, overwrite_input=False, method="linear", keepdims=False, *, weights=None))",
      doc, numpy_form};
}

std::vector<Definition> definitions() {
  return {
      row("quantile",
          R"(Return exact quantiles. `method` is any of NumPy's, and "inverted_cdf" takes `weights`.)"),
      row("nanquantile", "Return exact quantiles of the values that are not NaN."),
      row("percentile", "Return the quantiles at `q / 100`."),
      row("nanpercentile", "Return the quantiles at `q / 100` of the values that are not NaN."),
  };
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

}  // namespace chunkwise
