#include <limits>

#include "base/dtypes.hpp"
#include "graph/complex.hpp"
#include "graph/formulas.hpp"
#include "graph/reductions.hpp"
#include "graph/times.hpp"

namespace chunkwise::internal {

namespace {

using namespace formulas;  // NOLINT(google-build-using-namespace)

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

bool seeks_least(Fold kind) {
  return kind == Fold::Min || kind == Fold::NanMin || kind == Fold::ArgMin;
}

/// A result of `request`, so that it broadcasts to the elements that it came from.
NodePtr spread(const NodePtr& result, const ReductionRequest& request) {
  if (!request.labels) return result;
  return view_along(result, request.labels->axis, request.labels->numbers);
}

}  // namespace

NodePtr fold_complex(std::string_view name, Fold kind, const NodePtr& input,
                     const ReductionRequest& request) {
  const bool skip_nan = name.starts_with("nan");
  const Term missing = of("isnan", input);
  const NodePtr re = select(missing, kNan, real_part(input));
  const NodePtr im = select(missing, kNan, imag_part(input));
  if (kind == Fold::Variance) {
    ReductionRequest of_parts = request;
    if (request.dtype) of_parts.dtype = part_type(*request.dtype);
    const std::string_view variance = skip_nan ? "nanvar" : "var";
    const Term sum = Term(fold(variance, re, of_parts)) + fold(variance, im, of_parts);
    const NodePtr result = (name.ends_with("std") ? of("sqrt", sum) : sum).node();
    return cast(result, request.dtype.value_or(result->dtype()));
  }
  // The best real part, and then the best imaginary part among the elements that have it.
  const std::string extreme =
      std::string(skip_nan ? "nan" : "") + (seeks_least(kind) ? "min" : "max");
  const NodePtr best_re = fold(extreme, re, request);
  const Term has_best_re = equals(re, spread(best_re, request));
  const double worst = seeks_least(kind) ? kInfinity : -kInfinity;
  const NodePtr best_im = fold(extreme, select(has_best_re | missing, im, worst), request);
  if (kind != Fold::ArgMin && kind != Fold::ArgMax) return complex_of(best_re, best_im);
  const Term is_best = has_best_re & equals(im, spread(best_im, request));
  if (!skip_nan) return fold("argmax", (is_best | missing).node(), request);
  return require((~of("isnan", best_re)).node(), fold("argmax", is_best.node(), request),
                 "All-NaN slice encountered");
}

NodePtr fold_times(std::string_view name, Fold kind, const NodePtr& input,
                   const ReductionRequest& request) {
  const DType dtype = input->dtype();
  const Term counts = counts_of(input);
  if (kind == Fold::Sum && dtype.is_timedelta() && !name.starts_with("nan")) {
    const ReductionRequest plain{.axes = request.axes, .labels = request.labels};
    Term total = times_of(fold("sum", counts.node(), plain), dtype);
    if (name == "mean") total = total / fold("sum", filled(input->shape(), 1), plain);
    return select(fold("any", is_not_a_time(input), plain), Scalar(kNotATime).cast(dtype), total);
  }
  if (kind == Fold::Sum || kind == Fold::Product || kind == Fold::Variance)
    refuse_dtype(name, dtype);
  // NaT is the least count. Taking one away wraps it around to the greatest, and keeps the order.
  const bool nat_goes_last = seeks_least(kind) == name.starts_with("nan");
  const int shift = nat_goes_last ? 1 : 0;
  const NodePtr best = fold(name, (counts - shift).node(), request);
  if (kind != Fold::ArgMin && kind != Fold::ArgMax)
    return times_of((Term(best) + shift).node(), dtype);
  if (!name.starts_with("nan")) return best;
  const NodePtr any_time = fold("any", call("isfinite", {input}), request);
  return require(any_time, best, "All-NaN slice encountered");
}

}  // namespace chunkwise::internal
