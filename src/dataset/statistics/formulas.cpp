#include "dataset/statistics/formulas.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/groups.hpp"
#include "chunkwise/reductions.hpp"
#include "chunkwise/windows.hpp"
#include "ops/reduce/reductions.hpp"

namespace chunkwise::internal {

namespace {

IndexList numbers_of_groups(const Groups& groups) {
  IndexList::Builder numbers;
  for (const std::int64_t number : groups.numbers) numbers.add(number);
  return numbers.build();
}

/// Unlike those of `group_reduce`, several of these always share one read of their values.
Array folded(std::string_view name, const Array& values, const ReducedLanes& lanes,
             std::optional<DType> dtype = {}) {
  ReductionRequest request{lanes.axes, dtype};
  if (lanes.groups != nullptr)
    request.labels = {lanes.grouped_axis, numbers_of_groups(*lanes.groups)};
  return make_array(reduced(name, node_of(values), request));
}

Array is_present(const Array& values) { return logical_not(isnan(values)); }

Array percentile_of(const Array& values, double percent, const ReducedLanes& lanes) {
  std::vector<int> axes;
  for (int axis = 0; axis < values.ndim(); ++axis) {
    if (lanes.axes[axis]) axes.push_back(axis);
  }
  if (lanes.groups == nullptr) return nanpercentile(values, percent, {axes, true});
  Shape shape(axes.size(), 1);
  shape[std::ranges::find(axes, lanes.grouped_axis) - axes.begin()] =
      std::ssize(lanes.groups->numbers);
  const Array result = group_reduce(values, asarray(lanes.groups->numbers, shape), "nanquantile",
                                    GroupReduceOptions{.axis = axes, .q = percent / 100});
  // Its one axis of groups stands where the first reduced axis stood.
  std::vector<int> order(values.ndim(), -1);
  for (int axis = 0, next = 0; axis < values.ndim(); ++axis) {
    if (axis == axes.front()) order[lanes.grouped_axis] = next++;
    if (!lanes.axes[axis]) order[axis] = next++;
  }
  return make_array(view(node_of(result), IndexMap::arrange(result.shape(), order)));
}

/// netCDF's classic types, and so many tools, end at 32 bits.
Array as_count(const Array& count, std::int64_t most) {
  return count.astype(most <= INT32_MAX ? int32 : int64);
}

}  // namespace

NamedStatistic NamedStatistic::parse(std::string_view text) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"mean", "sum", "min", "max", "std", "var", "median", "count", "trend"});
  if (std::ranges::count(kNames, text) != 0) return {std::string(text)};
  const std::optional<double> percent =
      text.starts_with('p') ? parse_number<double>(text.substr(1)) : std::nullopt;
  if (percent && *percent >= 0 && *percent <= 100) return {"percentile", *percent};
  fail<ValueError>("'{}' is no statistic; there are {}, and percentiles from p0 to p100", text,
                   fmt::join(kNames, ", "));
}

Array statistic_of(const Array& values, const NamedStatistic& statistic,
                   const ReducedLanes& lanes) {
  const std::string& name = statistic.name;
  if (name == "percentile" || name == "median") {
    return percentile_of(values, name == "median" ? 50 : statistic.percent, lanes);
  }
  if (name == "count") {
    std::int64_t most = 1;
    for (int axis = 0; axis < values.ndim(); ++axis)
      most *= lanes.axes[axis] ? values.shape()[axis] : 1;
    return as_count(folded("sum", is_present(values), lanes), most);
  }
  const Array result = folded("nan" + name, values, lanes);
  if (name != "sum" || !values.dtype().is_float()) return result;
  return where(folded("any", is_present(values), lanes), result, NAN);
}

Array weighted_statistic_of(const Array& values, const NamedStatistic& statistic,
                            const ReducedLanes& lanes, const Array& weights) {
  // Along the axes on which the weights do not change, such as a circle of latitude, plain sums
  // come first. The weights then meet few numbers, and a variance needs no second read.
  ReducedLanes plain = lanes;
  ReducedLanes weighted = lanes;
  for (int axis = 0; axis < values.ndim(); ++axis) {
    (weights.shape()[axis] == 1 ? weighted : plain).axes[axis] = false;
  }
  (plain.axes[lanes.grouped_axis] ? weighted : plain).groups = nullptr;
  const auto reduces = [](const ReducedLanes& some) {
    return std::ranges::count(some.axes, true) != 0;
  };
  const auto total = [&](const Array& terms, const ReducedLanes& some) {
    return reduces(some) ? folded("sum", terms, some) : terms;
  };
  const Array count = total(is_present(values), plain);
  const Array sum =
      reduces(plain) ? folded("nansum", values, plain, float64) : values.astype(float64);
  const Array counts = logical_and(count > 0, logical_and(weights != 0, is_present(weights)));
  const auto weighted_total = [&](const Array& terms) {
    return total(where(counts, weights * terms, 0.0), weighted);
  };

  const Array weight = weighted_total(count);
  Array result = weighted_total(sum);
  result =
      statistic.name == "sum" ? where(total(counts, weighted) != 0, result, NAN) : result / weight;
  if (statistic.name == "var" || statistic.name == "std") {
    Array squares = square(sum / count - spread_over(result, weighted));
    if (reduces(plain)) squares = squares + folded("nanvar", values, plain, float64);
    result = weighted_total(squares * count) / weight;
    if (statistic.name == "std") result = sqrt(result);
  }
  return result.astype(float_or_float64(values.dtype()));
}

Array running_statistic_of(const Array& values, const NamedStatistic& statistic, int axis,
                           std::int64_t window) {
  if (statistic.name == "percentile") {
    return nanpercentile(sliding_window_view(values, {window}, axis), statistic.percent,
                         {.axis = -1});
  }
  Key whole_windows(axis, Slice{});
  whole_windows.emplace_back(Slice{window - 1});
  const Array result =
      rolling(values, {window}, statistic.name, {.axis = axis, .min_periods = 1})[whole_windows];
  return statistic.name == "count" ? as_count(result, window) : result;
}

Trend trend_of(const Array& values, std::vector<double> places, const ReducedLanes& lanes) {
  // Measured from the middle of its group, a place has squares that do not cancel.
  const Groups groups =
      lanes.groups != nullptr ? *lanes.groups : Groups{std::vector<std::int64_t>(places.size()), 1};
  for (const std::vector<std::size_t>& members : groups.members()) {
    const double middle = places[members[members.size() / 2]];
    for (const std::size_t i : members) places[i] -= middle;
  }
  Shape shape(values.ndim(), 1);
  shape[std::ranges::find(lanes.axes, true) - lanes.axes.begin()] = std::ssize(places);
  const Array x = in_plain_memory(std::move(places), shape);
  const Array y = values.astype(float64);
  const Array present = is_present(values);
  const auto total = [&](const Operand& terms) {
    return folded("sum", where(present, terms, 0.0), lanes);
  };
  const Array count = folded("sum", present, lanes);
  const Array sum_x = total(x);
  const Array mean_x = sum_x / count;
  const Array mean_y = total(y) / count;
  const Array slope =
      where(count > 1, (total(x * y) - sum_x * mean_y) / (total(x * x) - sum_x * mean_x), NAN);
  return {slope, spread_over(mean_y - slope * mean_x, lanes) + spread_over(slope, lanes) * x};
}

Array in_plain_memory(std::vector<double> numbers, const Shape& shape) {
  const auto owner = std::make_shared<std::vector<double>>(std::move(numbers));
  return wrap(Buffer{.data = owner->data(), .dtype = float64, .shape = shape, .owner = owner});
}

Array spread_over(const Array& result, const ReducedLanes& lanes) {
  if (lanes.groups == nullptr) return result;
  return make_array(view(node_of(result), IndexMap::along(result.shape(), lanes.grouped_axis,
                                                          numbers_of_groups(*lanes.groups))));
}

}  // namespace chunkwise::internal
