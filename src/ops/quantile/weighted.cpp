#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/order_statistics.hpp"
#include "chunkwise/sorting.hpp"
#include "graph/formulas.hpp"
#include "ops/quantile/quantile.hpp"
#include "ops/reduce/merged_axes.hpp"
#include "ops/reduce/reductions.hpp"
#include "ops/scan/scan.hpp"
#include "ops/sort/sort.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

using namespace formulas;  // NOLINT(google-build-using-namespace)

/// One float64 weight for each element of an array of `shape`.
NodePtr spread_weights(NodePtr weights, const Coords& shape, const Axes& axis) {
  if (!weights->dtype().is_real()) refuse_dtype("a weight", weights->dtype());
  if (weights->shape() != shape) {
    if (!axis.list()) throw TypeError("weights of another shape than the array's need an axis");
    const std::vector<int> axes = axis_list(axis, shape.size());
    Coords wanted;
    for (const int reduced : axes) wanted.push_back(shape[reduced]);
    if (weights->shape() != wanted) {
      fail<ValueError>("weights must have the shape {} or {}, not {}", to_string(shape),
                       to_string(wanted), to_string(weights->shape()));
    }
    weights = placed_along(weights, axes, shape.size());
  }
  const NodePtr wide = cast(weights, float64);
  return broadcast(require((~(Term(wide) < 0)).node(), wide, "weights must not be negative"),
                   shape);
}

NodePtr taken(const NodePtr& lanes, const NodePtr& places, int axis) {
  return node_of(take_along_axis(make_array(lanes), make_array(places), axis));
}

/// The quantiles in place of `axis`. `q` has one axis.
NodePtr along_one_axis(const NodePtr& values, NodePtr weights, int axis, const NodePtr& q,
                       bool skip_nan) {
  const int rank = values->rank();
  std::vector<bool> axes(rank);
  axes[axis] = true;
  const bool has_nan = values->dtype().is_float();
  const NodePtr missing = call("not_equal", {values, values});
  if (has_nan && skip_nan) weights = select(missing, 0, weights);

  const NodePtr order = sorted({values}, {axis, false, SortRule::Gives::Positions});
  const NodePtr running = scan(taken(weights, order, axis), axis, Fold::Sum);
  const NodePtr total = view_along(running, axis, Run{values->shape()[axis] - 1, 1, 1});
  const Term share = cast((Term(running) / total).node(), q->dtype());
  // A value with no weight before or at it is no quantile, not even at 0.
  const NodePtr shares = with_new_axes(select(equals(share, 0), -1, share), axis);
  const Term falls_short = Term(shares) < placed_along(q, {axis}, rank + 1);
  std::vector<bool> along(rank + 1);
  along[axis + 1] = true;
  const NodePtr places = reshaped(fold("count_nonzero", falls_short.node(), {along}),
                                  with_extent(values->shape(), axis, q->size()));

  Term is_sound = (Term(total) > 0) & of("isfinite", total);
  if (has_nan && skip_nan) is_sound = is_sound | fold("all", missing, {axes});
  const NodePtr checked =
      require(is_sound.node(), places, "the weights of a lane hold NaN or infinity, or are all 0");
  const NodePtr found = taken(values, taken(order, checked, axis), axis);
  if (!has_nan || skip_nan) return found;
  return select(fold("any", missing, {axes}), Neighbours::kUndefined, found);
}

}  // namespace

Array weighted_quantile(const Array& a, const Operand& q, const Array& weights,
                        const WeightedQuantileOptions& options) {
  const NodePtr input = node_of(a);
  const Term fractions = term_of(q);
  const QuantileRule rule = quantile_rule(fractions, "inverted_cdf", options.skip_nan);
  const DType dtype = quantile_type(input->dtype(), fractions, rule);
  const std::vector<bool> axes = axis_flags(options.axis, input->rank());
  const NodePtr spread = spread_weights(node_of(weights), input->shape(), options.axis);
  const NodePtr values = merge_axes(input, axes);
  const int axis = first_chosen(axes);
  if (values->shape()[axis] == 0 && !options.skip_nan) {
    throw IndexError("there are no elements to take a quantile of");
  }
  Coords shape = fractions.node()->shape();
  for (const std::int64_t extent : lane_grid(input->shape(), axes)) shape.push_back(extent);
  if (input->size() == 0 || rule.q.empty()) {
    const DType empty = options.skip_nan && input->size() == 0 ? float_or_float64(dtype) : dtype;
    const Scalar value =
        empty.is_float() ? Scalar(Neighbours::kUndefined).cast(empty) : Scalar::zero(empty);
    return with_axes_of(a, filled(shape, value), axes, options.keepdims);
  }
  const NodePtr listed = reshaped(cast(fractions.node(), rule.q_type), {std::ssize(rule.q)});
  const NodePtr found =
      along_one_axis(values, merge_axes(spread, axes), axis, listed, options.skip_nan);
  return with_axes_of(a, reshaped(with_moved_axis(found, axis, 0), shape), axes, options.keepdims);
}

}  // namespace chunkwise
