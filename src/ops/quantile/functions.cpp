#include "api/axes.hpp"
#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/quantile/quantile.hpp"
#include "ops/reduce/reductions.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

using Method = QuantileRule::Method;

Method parse_method(std::string_view name) {
  if (name == "linear") return Method::Linear;
  if (name == "lower") return Method::Lower;
  if (name == "higher") return Method::Higher;
  if (name == "nearest") return Method::Nearest;
  if (name == "midpoint") return Method::Midpoint;
  fail<ValueError>("method must be 'linear', 'lower', 'higher', 'nearest' or 'midpoint', not '{}'",
                   name);
}

QuantileRule quantile_rule(const Term& q, std::string_view method, bool skip_nan) {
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

Array quantiles_of(const Array& a, const Term& q, const QuantileOptions& options, bool skip_nan) {
  const NodePtr input = node_of(a);
  if (!input->dtype().is_real()) refuse_dtype("quantile", input->dtype());
  const QuantileRequest request{quantile_rule(q, options.method, skip_nan),
                                axis_flags(options.axis, input->rank())};
  DType dtype = input->dtype();
  if (request.rule.interpolates()) {
    if (dtype.is_bool()) throw TypeError("booleans cannot be interpolated; use the method 'lower'");
    dtype = q.is_weak() ? float_or_float64(dtype) : promote_types(dtype, request.rule.q_type);
  }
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

template <auto function>
Definition row(const std::string& name, const std::string& doc) {
  return {
      name +
          R"((a, q, axis=None, out=None, overwrite_input=False, method="linear", keepdims=False))",
      doc,
      [](const Array& a, const Operand& q, const Axes& axis, const std::string& method,
         bool keepdims) { return function(a, q, {axis, keepdims, method}); }};
}

std::vector<Definition> definitions() {
  return {
      row<quantile>(
          "quantile",
          R"(Return exact quantiles. `method` is "linear", "lower", "higher", "nearest" or "midpoint".)"),
      row<nanquantile>("nanquantile", "Return exact quantiles of the values that are not NaN."),
      row<percentile>("percentile", "Return the quantiles at `q / 100`."),
      row<nanpercentile>("nanpercentile",
                         "Return the quantiles at `q / 100` of the values that are not NaN."),
  };
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

}  // namespace chunkwise
