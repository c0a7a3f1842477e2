#include "chunkwise/reductions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "api/axes.hpp"
#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "ops/definition.hpp"
#include "ops/quantile/quantile.hpp"
#include "ops/reduce/reductions.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;

namespace {

/// NumPy lets most reductions of an array with no axes name the first or last axis.
bool names_absent_axis(std::string_view name, const Axes& axes, int rank) {
  constexpr std::array kStrict{"mean", "var", "std", "median", "nanmedian"};
  const auto& list = axes.list();
  return rank == 0 && (list == std::vector{0} || list == std::vector{-1}) &&
         std::ranges::find(kStrict, name) == kStrict.end();
}

}  // namespace

Array internal::with_axes_of(const Array& a, const NodePtr& result,
                             const std::vector<bool>& reduced_axes, bool keepdims) {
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

NodePtr internal::reduced(std::string_view name, const NodePtr& input,
                          const ReductionRequest& request) {
  const std::vector<std::string> names = reduction_names();
  if (std::ranges::find(names, name) == names.end()) {
    fail<ValueError>("unknown reduction '{}'; there are {}", name, fmt::join(names, ", "));
  }
  if (!name.ends_with("median")) return fold(name, input, request);
  if (request.dtype) fail<TypeError>("{} takes no dtype", name);
  if (request.correction != 0) fail<TypeError>("{} takes no correction or ddof", name);
  const QuantileRule rule{QuantileRule::Method::Median, {0.5}, name == "nanmedian"};
  const NodePtr medians =
      quantiles(input, {rule, request.axes, request.labels}, float_or_float64(input->dtype()));
  return reshaped(medians, Shape(medians->shape().begin() + 1, medians->shape().end()));
}

std::pair<Scalar, Scalar> internal::extremes_of(const NodePtr& values) {
  const ReductionRequest whole{std::vector(values->rank(), true)};
  std::array<std::uint64_t, 2> ends{};
  const auto request = [&](std::string_view name, std::uint64_t& out) {
    return Request{fold(name, values, whole),
                   memory_target({reinterpret_cast<std::byte*>(&out), Coords(values->rank(), 0)})};
  };
  evaluate({request("min", ends[0]), request("max", ends[1])});
  return {Scalar::from_bytes(values->dtype(), ends.data()),
          Scalar::from_bytes(values->dtype(), &ends[1])};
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

Array ptp(const Array& a, const ReduceOptions& options) {
  return max(a, options) - min(a, options);
}

double internal::either_correction(double ddof, std::optional<double> correction) {
  if (ddof != 0 && correction) throw ValueError("ddof and correction mean the same; give only one");
  return correction.value_or(ddof);
}

namespace {

using Type = std::optional<DType>;
using Initial = std::optional<Scalar>;

/// NumPy's default for `where` is True.
std::optional<Array> mask_of(const Operand& where) {
  const Scalar* number = where.scalar();
  if (number != nullptr && number->dtype().is_bool() && number->as<bool>()) return {};
  return array_of(where);
}

Array plain(Called called, const Array& a, const Axes& axis, bool keepdims) {
  return reduce(called.name, a, {axis, keepdims});
}

Array truth(Called called, const Array& a, const Axes& axis, bool keepdims, const Operand& where) {
  return reduce(called.name, a, {.axis = axis, .keepdims = keepdims, .where = mask_of(where)});
}

Array total(Called called, const Array& a, const Axes& axis, Type dtype, bool keepdims,
            const Initial& initial, const Operand& where) {
  return reduce(called.name, a, {axis, keepdims, dtype, 0, mask_of(where), initial});
}

Array extreme(Called called, const Array& a, const Axes& axis, bool keepdims,
              const Initial& initial, const Operand& where) {
  return total(called, a, axis, {}, keepdims, initial, where);
}

Array average(Called called, const Array& a, const Axes& axis, Type dtype, bool keepdims,
              const Operand& where) {
  return total(called, a, axis, dtype, keepdims, {}, where);
}

Array spread(Called called, const Array& a, const Axes& axis, Type dtype, double ddof,
             bool keepdims, const Operand& where, std::optional<double> correction) {
  return reduce(called.name, a,
                {axis, keepdims, dtype, either_correction(ddof, correction), mask_of(where)});
}

/// The parameters that NumPy gives to a reduction and its twin that skips NaN.
std::pair<const char*, Build> numpy_form(const std::string& kind) {
  if (kind == "sum" || kind == "prod")
    return {"(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True)",
            total};
  if (kind == "min" || kind == "max")
    return {"(a, axis=None, out=None, keepdims=False, initial=None, where=True)", extreme};
  if (kind == "any" || kind == "all")
    return {"(a, axis=None, out=None, keepdims=False, *, where=True)", truth};
  if (kind == "mean")
    return {"(a, axis=None, dtype=None, out=None, keepdims=False, *, where=True)", average};
  if (kind == "var" || kind == "std")
    return {
        "(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, "
        "correction=None)",
        spread};
  if (kind == "median")
    return {"(a, axis=None, out=None, overwrite_input=False, keepdims=False)", plain};
  if (kind == "count_nonzero") return {"(a, axis=None, *, keepdims=False)", plain};
  return {"(a, axis=None, out=None, keepdims=False)", plain};
}

std::vector<Definition> definitions() {
  std::vector<Definition> all{
      {"ptp(a, axis=None, out=None, keepdims=False)",
       "Return the distance from the least value to the greatest.",
       [](const Array& a, const Axes& axis, bool keepdims) { return ptp(a, {axis, keepdims}); }}};
  for (const std::string& name : reduction_names()) {
    const auto [parameters, build] = numpy_form(name.substr(name.starts_with("nan") ? 3 : 0));
    all.push_back(
        {name + parameters,
         "Return the lazy result of `numpy." + name + "`, the same on any number of threads.",
         build});
    if (name == "min" || name == "max") all.back().aliases.push_back('a' + name);
  }
  return all;
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

}  // namespace chunkwise
