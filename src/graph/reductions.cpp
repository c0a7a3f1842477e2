#include "graph/reductions.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "graph/elementwise.hpp"

namespace chunkwise::internal {

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// One reduction in the making.
struct Folder {
  std::string_view name;
  NodePtr input;
  const ReductionRequest& request;
  Fold kind;
  bool skip_nan;

  [[nodiscard]] Coords result_shape() const {
    Coords shape = input->shape();
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (request.axes[axis]) shape[axis] = 1;
    }
    if (request.labels) shape[request.labels->axis] = request.labels->numbers.hull().count;
    return shape;
  }

  /// How many elements fold into each result, labels aside.
  [[nodiscard]] std::int64_t count() const {
    std::int64_t elements = 1;
    for (int axis = 0; axis < input->rank(); ++axis) {
      if (request.axes[axis]) elements *= input->shape()[axis];
    }
    return elements;
  }

  /// `if_empty` is the result of folding nothing; without it, that is an error.
  [[nodiscard]] NodePtr reduce(Fold fold, DType dtype, std::vector<NodePtr> values,
                               std::optional<Scalar> if_empty, double parameter = 0) const {
    const Coords shape = result_shape();
    if (count() == 0 && !(request.labels && product(shape) == 0)) {
      if (!if_empty) fail<ValueError>("zero-size array to {}, which has no identity", name);
      return filled(shape, if_empty->cast(dtype));
    }
    // Kernels do not fold float16, and float32 holds all of it.
    if (values.front()->dtype() == float16) values.front() = cast(values.front(), float32);
    return make_node(shape, dtype, Reduce{fold, request.axes, parameter, request.labels},
                     std::move(values));
  }

  [[nodiscard]] NodePtr without_nan(double replacement) const {
    return skip_nan ? select(call("isnan", {input}), replacement, input) : input;
  }

  [[nodiscard]] NodePtr count_true(const NodePtr& flags) const {
    return reduce(Fold::Sum, int64, {cast(cast(flags, bool_), int64)}, 0);
  }

  [[nodiscard]] DType moment_type() const {
    return request.dtype.value_or(is_inexact(input->dtype()) ? input->dtype() : float64);
  }

  [[nodiscard]] NodePtr as_floats(const NodePtr& values, DType dtype) const {
    // float32 is widened inside the fold, which is faster than summing float64 with compensation.
    const bool narrow = values->dtype() == dtype && part_type(dtype).itemsize() < sizeof(double);
    return narrow ? values : cast(values, promote_types(dtype, float64));
  }
};

NodePtr total(const Folder& f) {
  const int identity = f.kind == Fold::Sum ? 0 : 1;
  const DType dtype = f.request.dtype.value_or(sum_type(f.input->dtype()));
  return f.reduce(f.kind, dtype, {cast(f.without_nan(identity), dtype)}, identity, 1);
}

NodePtr extreme(const Folder& f) { return f.reduce(f.kind, f.input->dtype(), {f.input}, {}); }

NodePtr truth(const Folder& f) {
  return f.reduce(f.kind, bool_, {cast(f.input, bool_)}, f.kind == Fold::Min);
}

NodePtr count_nonzero(const Folder& f) { return f.count_true(f.input); }

NodePtr extreme_position(const Folder& f) {
  NodePtr position = f.reduce(f.kind, int64,
                              {f.without_nan(f.kind == Fold::ArgMin ? kInfinity : -kInfinity),
                               flat_positions(f.input->shape(), f.request.axes)},
                              {});
  if (!f.skip_nan) return position;
  const NodePtr any_number = f.reduce(Fold::Max, bool_, {call("equal", {f.input, f.input})}, {});
  return require(any_number, position, "All-NaN slice encountered");
}

NodePtr mean(const Folder& f) {
  const DType dtype = f.moment_type();
  const auto count = static_cast<double>(f.count());
  if (!f.skip_nan && !f.request.labels && is_inexact(dtype)) {
    return f.reduce(Fold::Sum, dtype, {f.as_floats(f.input, dtype)}, kNan, count);
  }
  const NodePtr values = f.without_nan(0);
  const NodePtr sum = is_inexact(dtype) ? f.reduce(Fold::Sum, promote_types(dtype, float64),
                                                   {f.as_floats(values, dtype)}, 0, 1)
                                        : f.reduce(Fold::Sum, dtype, {cast(values, dtype)}, 0);
  if (!f.skip_nan && !f.request.labels) return cast(call("divide", {sum, count}), dtype);
  return cast(call("divide", {sum, f.count_true(call("equal", {f.input, f.input}))}), dtype);
}

NodePtr variance(const Folder& f) {
  const DType dtype = f.moment_type();
  if (!dtype.is_float()) fail<TypeError>("{} needs a float dtype, not {}", f.name, dtype.name());
  return f.reduce(f.skip_nan ? Fold::NanVariance : Fold::Variance, dtype,
                  {f.as_floats(f.input, dtype)}, kNan, f.request.correction);
}

NodePtr deviation(const Folder& f) { return call("sqrt", {variance(f)}); }

struct Reduction {
  std::string_view name;
  NodePtr (*build)(const Folder&);
  Fold kind;
  bool takes_dtype;
};

constexpr std::array<Reduction, 21> kReductions{{
    {"sum", total, Fold::Sum, true},
    {"prod", total, Fold::Product, true},
    {"min", extreme, Fold::Min, false},
    {"max", extreme, Fold::Max, false},
    {"mean", mean, Fold::Sum, true},
    {"var", variance, Fold::Variance, true},
    {"std", deviation, Fold::Variance, true},
    {"argmin", extreme_position, Fold::ArgMin, false},
    {"argmax", extreme_position, Fold::ArgMax, false},
    {"any", truth, Fold::Max, false},
    {"all", truth, Fold::Min, false},
    {"count_nonzero", count_nonzero, Fold::Sum, false},
    {"nansum", total, Fold::Sum, true},
    {"nanprod", total, Fold::Product, true},
    {"nanmin", extreme, Fold::NanMin, false},
    {"nanmax", extreme, Fold::NanMax, false},
    {"nanmean", mean, Fold::Sum, true},
    {"nanvar", variance, Fold::Variance, true},
    {"nanstd", deviation, Fold::Variance, true},
    {"nanargmin", extreme_position, Fold::ArgMin, false},
    {"nanargmax", extreme_position, Fold::ArgMax, false},
}};

}  // namespace

std::vector<std::string_view> fold_names() {
  std::vector<std::string_view> names;
  names.reserve(kReductions.size());
  for (const Reduction& reduction : kReductions) names.push_back(reduction.name);
  return names;
}

NodePtr fold(std::string_view name, const NodePtr& input, const ReductionRequest& request) {
  const auto* reduction = std::ranges::find(kReductions, name, &Reduction::name);
  if (reduction == kReductions.end()) fail<ValueError>("unknown reduction '{}'", name);
  if (request.dtype && !reduction->takes_dtype) fail<TypeError>("{} takes no dtype", name);
  if (request.correction != 0 && reduction->kind != Fold::Variance) {
    fail<TypeError>("{} takes no correction or ddof", name);
  }
  const DType dtype = input->dtype();
  if (request.dtype && !(request.dtype->is_number() && dtype.is_number()) &&
      request.dtype != dtype) {
    fail<TypeError>("{} of {} cannot have the dtype {}", name, dtype.name(), request.dtype->name());
  }
  if (dtype.is_complex() && request.dtype && !request.dtype->is_complex() &&
      reduction->kind != Fold::Variance) {
    fail<TypeError>("{} in {} would lose the imaginary part", name, request.dtype->name());
  }
  if (reduction->build != truth && reduction->build != count_nonzero) {
    if (dtype.is_text()) refuse_dtype(name, dtype);
    if (dtype.is_time()) return fold_times(name, reduction->kind, input, request);
    if (dtype.is_complex() && reduction->build != total && reduction->build != mean) {
      return fold_complex(name, reduction->kind, input, request);
    }
  }
  const bool skip_nan = name.starts_with("nan") && is_inexact(dtype);
  return reduction->build({name, input, request, reduction->kind, skip_nan});
}

DType sum_type(DType dtype) {
  if (!dtype.is_integer() && !dtype.is_bool()) return dtype;
  return dtype.is_unsigned() ? uint64 : int64;
}

}  // namespace chunkwise::internal
