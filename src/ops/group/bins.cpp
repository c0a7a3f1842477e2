#include <algorithm>
#include <cmath>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/groups.hpp"
#include "ops/definition.hpp"
#include "ops/group/numbering.hpp"
#include "ops/group/scatter.hpp"
#include "ops/sort/search.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// As in NumPy, the first two edges that differ decide, and NaN contradicts neither direction.
bool edges_decrease(const std::vector<double>& edges) {
  const auto first = std::ranges::adjacent_find(edges, std::not_equal_to());
  if (first == edges.end()) return false;
  const bool decrease = !(first[0] < first[1]);
  const auto contradicts = [&](double a, double b) { return decrease ? a < b : a > b; };
  if (std::ranges::adjacent_find(edges, contradicts) != edges.end()) {
    throw ValueError("bins must be monotonically increasing or decreasing");
  }
  return decrease;
}

/// How many of the edges lie beyond each value, as comparisons that fuse with the work around them.
NodePtr edges_beyond(const NodePtr& values, const NodePtr& edges, bool right) {
  const DType dtype = edges->dtype();
  Bytes bytes(byte_size(edges->shape(), dtype));
  evaluate_into(edges, bytes.data());
  NodePtr count = filled(values->shape(), Scalar::zero(int32));
  for (std::size_t at = 0; at < bytes.size(); at += dtype.itemsize()) {
    const NodePtr edge = constant(Scalar::from_bytes(dtype, &bytes[at]));
    count = call("add", {count, call(right ? "less_equal" : "less", {values, edge})});
  }
  return count;
}

std::vector<Definition> definitions() {
  return {
      {"bincount(x, /, weights=None, minlength=0)",
       "Count how often each number from 0 on occurs, or sum its weights. The counts are lazy, but "
       "`x` is read at once for their length.",
       bincount},
      {"digitize(x, bins, right=False)",
       "Return, lazily, the number of the bin that holds each value. `bins` are edges that "
       "increase "
       "or decrease. A bin holds its lesser edge, or with `right` its greater.",
       digitize},
  };
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

Array bincount(const Array& x, const std::optional<Array>& weights, std::int64_t minlength) {
  const NodePtr numbers = node_of(x);
  if (numbers->rank() != 1) {
    fail<ValueError>("bincount needs one axis, not the shape {}; group_reduce takes any",
                     to_string(numbers->shape()));
  }
  if (minlength < 0) fail<ValueError>("minlength must not be negative, but is {}", minlength);
  if (numbers->size() == 0) return make_array(filled({minlength}, Scalar::zero(int64)));
  if (!x.dtype().is_integer() && !x.dtype().is_bool()) refuse_dtype("bincount", x.dtype());
  if (weights && !weights->dtype().is_real()) refuse_dtype("a weight", weights->dtype());
  if (weights && weights->shape() != x.shape()) {
    fail<ValueError>("weights must have the shape of the values, {}, not {}",
                     to_string(numbers->shape()), to_string(Coords(weights->shape())));
  }
  const auto [low, high] = integer_range(numbers);
  if (low < 0) fail<ValueError>("bincount takes no negative numbers, but one is {}", low);
  if (std::max(high, minlength - 1) >= Grouping::kMostGroups) {
    fail<ValueError>("bin {} is past the limit of {} bins", std::max(high, minlength - 1),
                     Grouping::kMostGroups);
  }
  const Grouping grouping{{true}, std::max(high + 1, minlength), cast(numbers, int32)};
  if (!weights) return make_array(scatter(grouping, Statistic::Size));
  const DType summed = weights->dtype() == float32 ? float32 : float64;
  return make_array(scatter(grouping, Statistic::Sum, {cast(node_of(*weights), summed)}));
}

Array digitize(const Array& x, const Array& bins, bool right) {
  constexpr std::int64_t kFewEdges = 24;
  for (const DType dtype : {x.dtype(), bins.dtype()}) {
    if (!dtype.is_real()) refuse_dtype("digitize", dtype);
  }
  if (bins.ndim() != 1) {
    fail<ValueError>("bins must have one axis, not the shape {}", to_string(Coords(bins.shape())));
  }
  const std::vector<double> rounded = evaluate_as<double>(node_of(bins));
  const bool decrease = edges_decrease(rounded);
  const std::int64_t count = std::ssize(rounded);
  const DType dtype = promote_types(x.dtype(), bins.dtype());
  const NodePtr values = cast(node_of(x), dtype);
  const NodePtr edges = cast(node_of(bins), dtype);

  const bool has_nan = std::ranges::any_of(rounded, [](double edge) { return std::isnan(edge); });
  if (count <= kFewEdges && !has_nan) {
    const NodePtr beyond = edges_beyond(values, edges, right);
    return make_array(cast(decrease ? beyond : call("subtract", {count, beyond}), int64), x.dims());
  }
  const NodePtr rising = decrease ? view_along(edges, 0, Run{count - 1, -1, count}) : edges;
  const NodePtr before = search(node_of(make_array(rising).compute()), values,
                                right ? Question::CountLess : Question::CountNotGreater);
  return make_array(decrease ? call("subtract", {count, before}) : before, x.dims());
}

}  // namespace chunkwise
