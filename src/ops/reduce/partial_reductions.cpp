#include <limits>
#include <string>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "graph/elementwise.hpp"
#include "ops/reduce/reductions.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise::internal {

namespace {

NodePtr replaced(const NodePtr& input, const NodePtr& where, const Scalar& otherwise) {
  return where ? select(where, input, otherwise.cast(input->dtype())) : input;
}

NodePtr total(std::string_view name, const NodePtr& input, const ReductionRequest& request,
              const NodePtr& where, const std::optional<Scalar>& initial) {
  const bool adds = name.ends_with("sum");
  NodePtr result = reduced(name, replaced(input, where, adds ? 0 : 1), request);
  if (!initial) return result;
  return call(adds ? "add" : "multiply", {result, initial->cast(result->dtype())});
}

NodePtr extreme(std::string_view name, const NodePtr& input, const ReductionRequest& request,
                const NodePtr& where, const std::optional<Scalar>& initial) {
  if (!initial) fail<ValueError>("{} has no identity, so it needs `initial` with `where`", name);
  const Scalar first = initial->cast(input->dtype());
  if (input->size() == 0) return filled(lane_grid(input->shape(), request.axes), first);
  const bool least = name.ends_with("min");
  const char* keeping_nan = least ? "minimum" : "maximum";
  const char* skipping_nan = least ? "fmin" : "fmax";
  return call(name.starts_with("nan") ? skipping_nan : keeping_nan,
              {reduced(name, replaced(input, where, first), request), first});
}

/// What is left out becomes NaN, for the reduction that skips NaN.
NodePtr moment(std::string_view name, const NodePtr& input, const ReductionRequest& request,
               const NodePtr& where) {
  const DType dtype = input->dtype();
  if (dtype.is_timedelta() && name == "mean") {
    return call("divide", {reduced("sum", replaced(input, where, 0), request),
                           reduced("count_nonzero", where, {request.axes})});
  }
  if (!dtype.is_number()) refuse_dtype(std::string(name) + " with `where`", dtype);
  const Scalar nan = std::numeric_limits<double>::quiet_NaN();
  const bool is_exact = dtype.is_integer() || dtype.is_bool();
  const NodePtr values = replaced(is_exact ? cast(input, float64) : input, where, nan);
  if (name.starts_with("nan")) return reduced(name, values, request);
  NodePtr result = reduced("nan" + std::string(name), values, request);
  if (is_exact) return result;
  const NodePtr own_nan = call("logical_and", {where, call("not_equal", {input, input})});
  return select(reduced("any", own_nan, {request.axes}), nan.cast(result->dtype()), result);
}

}  // namespace

NodePtr reduced_partly(std::string_view name, const NodePtr& input, const ReductionRequest& request,
                       const NodePtr& where, const std::optional<Scalar>& initial) {
  if (!where && !initial) return reduced(name, input, request);
  if (where && !where->dtype().is_bool()) {
    fail<TypeError>("`where` must hold bools, not {}", where->dtype().name());
  }
  const NodePtr mask = where ? broadcast(where, input->shape()) : nullptr;
  const std::string_view kind = name.substr(name.starts_with("nan") ? 3 : 0);
  if (kind == "sum" || kind == "prod") return total(name, input, request, mask, initial);
  if (kind == "min" || kind == "max") return extreme(name, input, request, mask, initial);
  if (initial) fail<TypeError>("{} takes no `initial`", name);
  if (kind == "mean" || kind == "var" || kind == "std") return moment(name, input, request, mask);
  if (kind != "any" && kind != "all") fail<TypeError>("{} takes no `where`", name);
  return reduced(name, replaced(cast(input, bool_), mask, kind == "all"), request);
}

}  // namespace chunkwise::internal
