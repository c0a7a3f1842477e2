#include <fmt/ranges.h>

#include <limits>
#include <map>
#include <ranges>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/windows.hpp"
#include "graph/elementwise.hpp"
#include "ops/definition.hpp"
#include "ops/window/windowed.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

WindowStatistic statistic_of(std::string_view reduction) {
  using enum WindowStatistic;
  static const std::map<std::string_view, WindowStatistic> kByName{
      {"sum", Sum},       {"mean", Mean},    {"min", Min},       {"max", Max},
      {"var", Variance},  {"std", Variance}, {"median", Median}, {"count", Sum},
      {"argmin", ArgMin}, {"argmax", ArgMax}};
  const auto found = kByName.find(reduction);
  if (found != kByName.end()) return found->second;
  fail<ValueError>("unknown reduction '{}'; there are {}", reduction,
                   fmt::join(std::views::keys(kByName), ", "));
}

/// How many positions of each window lie inside the array.
NodePtr positions_inside(const Coords& shape, const Coords& before, const Coords& after) {
  NodePtr count = constant(Scalar(std::int64_t{1}));
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (before[axis] + after[axis] == 0) continue;
    const NodePtr own = positions(shape, axis);
    const NodePtr later = call("minimum", {call("subtract", {shape[axis] - 1, own}), after[axis]});
    const NodePtr others = call("add", {call("minimum", {own, before[axis]}), later});
    count = call("multiply", {count, call("add", {others, 1})});
  }
  return count;
}

}  // namespace

Array rolling(const Array& x, const Shape& window, std::string_view reduction,
              const RollingOptions& options) {
  const NodePtr input = node_of(x);
  const Coords& shape = input->shape();
  if (!input->dtype().is_real()) refuse_dtype("rolling", input->dtype());
  const std::vector<int> axes = axis_list(options.axis, input->rank());
  if (axes.empty() || axes.size() != window.size()) {
    fail<ValueError>("{} window sizes were given for {} axes", window.size(), axes.size());
  }
  if (std::ranges::min(window) < 1) {
    fail<ValueError>("a window must be at least 1 long, not {}", std::ranges::min(window));
  }
  const std::int64_t size = product(window);
  const std::int64_t min_periods = options.min_periods.value_or(size);
  if (min_periods < 0 || min_periods > size) {
    fail<ValueError>("min_periods must be from 0 to the window's {}, not {}", size, min_periods);
  }
  WindowRule rule{statistic_of(reduction), Coords(shape.size(), 1), min_periods,
                  options.correction};
  if (rule.correction != 0 && rule.statistic != WindowStatistic::Variance) {
    fail<TypeError>("{} takes no correction or ddof", reduction);
  }
  if (reduction != "sum") rule.min_count = std::max<std::int64_t>(min_periods, 1);
  const bool gives_positions = reduction.starts_with("arg");
  const bool keeps_dtype = input->dtype().is_float() && !gives_positions && reduction != "count";
  const DType dtype = keeps_dtype ? input->dtype() : float64;
  if (input->size() == 0) return make_array(filled(shape, Scalar::zero(dtype)), x.dims());

  // A window is cut to the part of it that can ever lie inside the array.
  Coords before(shape.size(), 0);
  Coords after = before;
  const Coords steps = dense_strides(window, 1);
  std::int64_t cut_positions = 0;
  for (int i = 0; i < steps.size(); ++i) {
    const int axis = axes[i];
    const std::int64_t earlier = options.center ? window[i] / 2 : window[i] - 1;
    before[axis] = std::min(earlier, shape[axis] - 1);
    after[axis] = std::min(window[i] - 1 - earlier, shape[axis] - 1);
    rule.window[axis] = before[axis] + 1 + after[axis];
    rule.position_steps[axis] = steps[i];
    cut_positions += (earlier - before[axis]) * steps[i];
  }
  NodePtr result;
  if (reduction == "count") {
    rule.min_count = 0;
    // float32 is faster, and counts exactly up to 2**24.
    const DType counter = size <= 1 << 24 ? float32 : float64;
    const NodePtr ones = cast(call("equal", {input, input}), counter);
    result = select(call("less", {positions_inside(shape, before, after), min_periods}),
                    std::numeric_limits<double>::quiet_NaN(),
                    cast(windowed(ones, rule, before, after, counter), dtype));
  } else if (reduction == "std") {
    // The variance of float16 could overflow where its root does not.
    const DType squared = promote_types(dtype, float32);
    result = cast(call("sqrt", {windowed(input, rule, before, after, squared)}), dtype);
  } else if (gives_positions) {
    const DType counter = size <= 1 << 24 ? float32 : float64;
    result =
        call("add", {cast(windowed(input, rule, before, after, counter), dtype), cut_positions});
  } else {
    result = windowed(input, rule, before, after, dtype);
  }
  return make_array(result, x.dims());
}

namespace {

std::vector<Definition> definitions() {
  return {
      {R"(rolling(x, window, reduction="mean", axis=0, center=False, min_periods=None, *, ddof=0))",
       "Reduce the window that ends at each position, or is centred on it, skipping NaN. "
       R"(`reduction` is "sum", "mean", "var", "std", "min", "max", "count", "argmin", "argmax" or )"
       R"("median". With fewer than `min_periods` values, by default a whole window, it is NaN.)",
       [](const Array& x, const Shape& window, const std::string& reduction, const Axes& axis,
          bool center, std::optional<std::int64_t> min_periods, double ddof) {
         return rolling(x, window, reduction, {axis, center, min_periods, ddof});
       }}};
}

const Catalogued kCatalogued("Windows and gaps", definitions);

}  // namespace

}  // namespace chunkwise
