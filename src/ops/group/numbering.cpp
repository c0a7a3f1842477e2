#include "ops/group/numbering.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "array/plain_source.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/sets.hpp"
#include "graph/formulas.hpp"
#include "graph/reductions.hpp"
#include "ops/group/scatter.hpp"
#include "ops/reduce/reductions.hpp"
#include "ops/sort/search.hpp"

namespace chunkwise::internal {
namespace {

using namespace formulas;  // NOLINT(google-build-using-namespace)

std::int64_t checked_count(std::int64_t groups) {
  if (groups < 0 || groups > Grouping::kMostGroups) {
    fail<ValueError>("the number of groups must be from 0 to {}, not {}", Grouping::kMostGroups,
                     groups);
  }
  return groups;
}

std::uint64_t distance(std::uint64_t from, std::uint64_t to) { return to - from; }

/// Fills `numbers` with the place of each label among the distinct ones, and returns their count.
template <class T>
std::int64_t number_in_memory(const std::vector<T>& labels, std::vector<std::int32_t>& numbers) {
  if (labels.empty()) return 0;
  if constexpr (std::is_integral_v<T>) {
    // Integers that lie close together need no sorting.
    const auto [low, high] = std::ranges::minmax(labels);
    if (distance(low, high) < std::min<std::uint64_t>(2 * labels.size(), Grouping::kMostGroups)) {
      std::vector<std::int32_t> up_to(distance(low, high) + 1);
      for (const T label : labels) up_to[label - low] = 1;
      std::partial_sum(up_to.begin(), up_to.end(), up_to.begin());
      for (std::size_t i = 0; i < labels.size(); ++i) numbers[i] = up_to[labels[i] - low] - 1;
      return up_to.back();
    }
  }
  std::vector<T> distinct = labels;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  std::ranges::transform(labels, numbers.begin(), [&](T label) {
    return static_cast<std::int32_t>(std::ranges::lower_bound(distinct, label) - distinct.begin());
  });
  return checked_count(std::ssize(distinct));
}

NodePtr node_holding(std::shared_ptr<std::vector<std::int32_t>> values, const Coords& shape) {
  if (values->empty()) return filled(shape, Scalar::zero(int32));
  const Strided memory{reinterpret_cast<std::byte*>(values->data()),
                       dense_strides(shape, sizeof(std::int32_t))};
  return load(std::make_shared<PlainSource>(shape, int32, memory, std::move(values)));
}

Numbering number_held(const NodePtr& labels) {
  const DType dtype = labels->dtype();
  const auto numbers = std::make_shared<std::vector<std::int32_t>>(labels->size());
  const auto number = [&]<class T>(T) {
    return number_in_memory(evaluate_as<T>(labels), *numbers);
  };
  const std::int64_t count = dtype.is_float()      ? number(double{})
                             : dtype.is_unsigned() ? number(std::uint64_t{})
                                                   : number(std::int64_t{});
  return {count, node_holding(numbers, labels->shape()), numbers};
}

/// Empty unless the labels are all the integers of a range, as those of bins and objects often are.
std::optional<Numbering> number_consecutive(const NodePtr& labels) {
  const auto [low, high] = integer_range(labels);
  const std::int64_t most = std::min({labels->size(), config().memory / 64, Grouping::kMostGroups});
  if (labels->dtype() == uint64 && low < 0) return {};
  if (distance(low, high) >= static_cast<std::uint64_t>(most)) return {};
  const Grouping grouping{std::vector(labels->rank(), true), high - low + 1,
                          cast((Term(cast(labels, int64)) - low).node(), int32)};
  if (std::ranges::min(evaluate_as<std::int64_t>(scatter(grouping, Statistic::Size))) == 0)
    return {};
  return Numbering{grouping.count, grouping.numbers};
}

Numbering number_from_zero(const NodePtr& labels, const NodePtr& groups) {
  if (!groups->dtype().is_integer()) {
    fail<TypeError>("groups must be an integer or an array of labels, not one {}",
                    groups->dtype().name());
  }
  if (!labels->dtype().is_real()) refuse_dtype("a count of groups", labels->dtype());
  const std::int64_t count = checked_count(evaluate_as<std::int64_t>(groups).front());
  const bool is_float = labels->dtype().is_float();
  const Term wide = labels->dtype() == int32 ? labels : cast(labels, is_float ? float64 : int64);
  Term is_known = (wide >= 0) & (wide < count);
  if (is_float) is_known = is_known & equals(wide, of("floor", wide));
  return {count, cast(select(is_known, wide, -1), int32)};
}

}  // namespace

Numbering number_distinct(const NodePtr& labels, bool hold) {
  const DType dtype = labels->dtype();
  NodePtr known = labels;
  if (dtype.is_float() || dtype.is_time()) {
    known = require(equals(labels, labels).node(), labels,
                    dtype.is_time() ? "a label is NaT; name the wanted ones in `groups`"
                                    : "a label is NaN; name the wanted ones in `groups`");
  }
  if (hold || labels->size() == 0) return number_held(known);
  if (dtype.is_integer() || dtype.is_bool()) {
    if (std::optional<Numbering> numbering = number_consecutive(labels)) return *numbering;
  }
  const NodePtr distinct = node_of(unique(make_array(known)).values);
  return {checked_count(distinct->size()),
          cast(search(distinct, labels, Question::CountLess), int32)};
}

Numbering number_among(const NodePtr& labels, const NodePtr& groups) {
  if (groups->rank() == 0) return number_from_zero(labels, groups);
  if (groups->rank() != 1) {
    fail<ValueError>("groups must have one axis, not the shape {}", to_string(groups->shape()));
  }
  const std::int64_t count = checked_count(groups->size());
  if (count == 0) return {0, filled(labels->shape(), Scalar(-1).cast(int32))};
  const DType dtype = promote_types(labels->dtype(), groups->dtype());
  const NodePtr table = node_of(make_array(cast(groups, dtype)).compute());
  const auto all = [](const Term& flags) {
    return evaluate_as<std::uint8_t>(fold("all", flags.node(), {{true}})).front() != 0;
  };
  const auto from = [&](std::int64_t first) {
    return Term(view_along(table, 0, Run{first, 1, count - 1}));
  };
  if (!all(count == 1 ? equals(table, table) : from(0) < from(1))) {
    throw ValueError("groups must increase, and none may be NaN");
  }
  const NodePtr sought = cast(labels, dtype);
  return {count, cast(select(search(table, sought, Question::Contains),
                             search(table, sought, Question::CountLess), -1),
                      int32)};
}

std::pair<std::int64_t, std::int64_t> integer_range(const NodePtr& integers) {
  const auto [low, high] = extremes_of(cast(integers, int64));
  return {low.as<std::int64_t>(), high.as<std::int64_t>()};
}

}  // namespace chunkwise::internal
