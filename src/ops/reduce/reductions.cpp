#include "chunkwise/reductions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "api/axes.hpp"
#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "ops/quantile/quantile.hpp"
#include "ops/reduce/partial_reductions.hpp"
#include "ops/reduce/reductions.hpp"
#include "ops/scan/scan.hpp"
#include "plan/structure/concat.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;

namespace {

using Method = QuantileRule::Method;

/// NumPy lets most reductions of an array with no axes name the first or last axis.
bool names_absent_axis(std::string_view name, const Axes& axes, int rank) {
  constexpr std::array kStrict{"mean", "var", "std", "median", "nanmedian"};
  const auto& list = axes.list();
  return rank == 0 && (list == std::vector{0} || list == std::vector{-1}) &&
         std::ranges::find(kStrict, name) == kStrict.end();
}

/// The array of `result`, whose last axes are those of `a`; less the reduced ones, unless kept.
Array with_axes_of(const Array& a, const NodePtr& result, const std::vector<bool>& reduced_axes,
                   bool keepdims) {
  const int added = result->rank() - static_cast<int>(reduced_axes.size());
  std::vector<int> kept;
  std::vector<int> origins;
  for (int axis = -added; axis + added < result->rank(); ++axis) {
    if (axis >= 0 && reduced_axes[axis] && !keepdims) continue;
    kept.push_back(axis + added);
    origins.push_back(axis);
  }
  return make_array(view(result, IndexMap::arrange(result->shape(), kept)),
                    pick_dims(a.dims(), origins));
}

DType float_or_float64(DType dtype) { return dtype.is_float() ? dtype : float64; }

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

Array running(const Array& a, const ScanOptions& options, Fold fold) {
  NodePtr input = node_of(a);
  if (input->rank() == 0) input = broadcast(input, {1});
  if (!options.axis && input->rank() > 1) {
    fail<ValueError>("a running result of an array with {} axes needs an axis", input->rank());
  }
  const int axis = normalize_axis(options.axis.value_or(0), input->rank());
  const DType dtype = options.dtype.value_or(sum_type(input->dtype()));
  if (dtype != input->dtype() && !(dtype.is_number() && input->dtype().is_number())) {
    fail<TypeError>("a running result of {} cannot have the dtype {}", input->dtype().name(),
                    dtype.name());
  }
  NodePtr result = scan(Term(input).to(dtype), axis, fold);
  if (options.include_initial) {
    Coords shape = input->shape();
    shape[axis] = 1;
    result =
        concatenate({filled(shape, Scalar(fold == Fold::Sum ? 0 : 1).cast(dtype)), result}, axis);
  }
  return make_array(result, a.dims());
}

}  // namespace

NodePtr internal::reduced(std::string_view name, const NodePtr& input,
                          const ReductionRequest& request) {
  const std::vector<std::string> names = reduction_names();
  if (std::ranges::find(names, name) == names.end()) {
    fail<ValueError>("unknown reduction '{}'; there are {}", name, fmt::join(names, ", "));
  }
  if (!name.ends_with("median")) return fold(name, input, request);
  if (request.dtype) fail<TypeError>("{} takes no dtype", name);
  if (request.correction != 0) fail<TypeError>("{} takes no correction or ddof", name);
  const QuantileRule rule{Method::Median, {0.5}, name == "nanmedian"};
  const NodePtr medians =
      quantiles(input, {rule, request.axes, request.labels}, float_or_float64(input->dtype()));
  return reshaped(medians, Shape(medians->shape().begin() + 1, medians->shape().end()));
}

std::vector<std::string> reduction_names() {
  const std::vector<std::string_view> folds = fold_names();
  std::vector<std::string> names(folds.begin(), folds.end());
  names.insert(names.end(), {"median", "nanmedian"});
  return names;
}

Array reduce(std::string_view name, const Array& a, const ReduceOptions& options) {
  const NodePtr input = node_of(a);
  const int rank = input->rank();
  const std::vector<bool> axes =
      axis_flags(names_absent_axis(name, options.axis, rank) ? Axes() : options.axis, rank);
  const NodePtr result =
      reduced_partly(name, input, {axes, options.dtype, options.correction},
                     options.where ? node_of(*options.where) : nullptr, options.initial);
  return with_axes_of(a, result, axes, options.keepdims);
}

Array quantile(const Array& a, const Operand& q, const QuantileOptions& options) {
  return quantiles_of(a, term_of(q), options, false);
}

Array nanquantile(const Array& a, const Operand& q, const QuantileOptions& options) {
  return quantiles_of(a, term_of(q), options, true);
}

Array cumulative_sum(const Array& a, const ScanOptions& options) {
  return running(a, options, Fold::Sum);
}

Array cumulative_prod(const Array& a, const ScanOptions& options) {
  return running(a, options, Fold::Product);
}

}  // namespace chunkwise
