#include "plan/labels.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "plan/formula_builder.hpp"
#include "plan/structure/concat.hpp"
#include "plan/tiling.hpp"
#include "runtime/label_stretches.hpp"

namespace chunkwise::internal {

namespace {

/// One figure for all folds, so that a sum and its count are cut alike and share their passes.
constexpr std::int64_t kStateBytes = 32;

/// If the states of all labels are smaller, each of many tasks can have its own of all.
bool has_large_states(const PlannedReduction& reduction) {
  return reduction.reduce.labels && std::ranges::count(reduction.reduce.axes, true) == 1 &&
         product(reduction.shape) >= 16 * kMiB / kStateBytes;
}

bool increase(const IndexList& numbers) {
  std::int64_t last = 0;
  return std::ranges::all_of(numbers.runs(), [&](const Run& run) {
    return run.step >= 0 && run.start >= std::exchange(last, run.last());
  });
}

/// Whether each block is read for just one position along `axis`, so that their order is free.
bool reads_slices_apart(const Formula& formula, int axis) {
  std::unordered_set<const Input*> seen;
  std::vector<std::pair<std::span<const Access>, int>> waiting{{formula.accesses, axis}};
  while (!waiting.empty()) {
    const auto [accesses, along] = waiting.back();
    waiting.pop_back();
    for (const Access& access : accesses) {
      if (!access.has_blocks()) continue;
      const Input& input = *access.input;
      const bool stays_in_the_cache =
          input.source() != nullptr && spanned_bytes(access) <= kMiB && accesses.size() > 1;
      for (int source = 0; source < input.shape().size() && !stays_in_the_cache; ++source) {
        if (access.map.axes[source].follows != along) continue;
        if (input.grid().block_shape[source] > 1 || input.siblings(source) > 1 ||
            input.fills_in_order() || !seen.insert(&input).second) {
          return false;
        }
        for (const Expression& nested : input.expressions()) {
          if (nested.shape().size() != input.shape().size()) return false;
          waiting.emplace_back(nested.accesses(), source);
        }
      }
    }
  }
  return true;
}

/// The positions of each label keep their order.
PlannedReduction sorted_by_label(PlannedReduction reduction) {
  Reduce::Labels& labels = reduction.reduce.labels.value();
  const std::vector<std::int64_t> sizes = label_sizes(labels.numbers);
  std::vector<std::int64_t> next(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), next.begin(), std::int64_t{0});
  std::vector<std::int64_t> order(labels.numbers.size());
  std::int64_t position = 0;
  for (const Run& run : labels.numbers.runs()) {
    for (std::int64_t i = 0; i < run.count; ++i) order[next[run.at(i)]++] = position++;
  }
  IndexList::Builder positions;
  for (const std::int64_t one : order) positions.add(one);
  const IndexList sorted = positions.build();
  labels.numbers = labels.numbers.select(sorted);
  for (PlannedPtr& input : reduction.inputs) input = view_along(input, labels.axis, sorted);
  return reduction;
}

}  // namespace

std::optional<std::int64_t> labels_per_task(const Plan& plan, const PlannedReduction& reduction) {
  constexpr std::int64_t kManyTasks = 64;
  constexpr std::int64_t kMostSkew = 4;
  if (!has_large_states(reduction)) return {};
  const auto& [axis, numbers] = reduction.reduce.labels.value();
  if (!increase(numbers)) return {};
  const std::int64_t usual = ceil_div(numbers.size(), reduction.shape[axis]);
  if (std::ranges::max(label_sizes(numbers)) > kMostSkew * usual) return {};

  const Formula formula = formula_of(reduction.inputs.front());
  const Tiling tiling = follow_inputs(std::array{&formula}, reduction.reduce.axes);
  Coords lanes = tiling.chunk;
  lanes[axis] = formula.shape[axis];
  if (product(grid_shape(formula.shape, lanes)) >= kManyTasks) return {};
  if (product(lanes) / lanes[axis] < kLargeMap) return {};
  if (reads_slices_apart(formula, axis)) return 1;
  // A deeper block is shared by two neighbouring tasks, which run at about the same time.
  const std::int64_t width = std::max<std::int64_t>(tiling.chunk[axis] / usual, 1);
  const bool fits = width * (product(lanes) / lanes[axis]) <= plan.budget() / 8 / kStateBytes;
  return tiling.cell[axis] == 1 && fits ? std::optional(width) : std::nullopt;
}

PlannedReduction select_labels(PlannedReduction reduction, const Run& wanted) {
  Reduce::Labels& labels = reduction.reduce.labels.value();
  if (wanted.count == reduction.shape[labels.axis]) return reduction;
  reduction.shape[labels.axis] = wanted.count;

  IndexList::Builder positions;
  IndexList::Builder numbers;
  std::int64_t position = 0;
  for (const Run& run : labels.numbers.runs()) {
    const std::int64_t length = run.step == 0 ? run.count : 1;
    for (std::int64_t i = 0; i < run.count; i += length, position += length) {
      const Run place = wanted.positions_between(run.at(i), run.at(i) + 1);
      if (place.count == 0) continue;
      positions.add({position, 1, length});
      numbers.add({place.start, 0, length});
    }
  }
  labels.numbers = numbers.build();
  const IndexList kept = positions.build();
  for (PlannedPtr& input : reduction.inputs) input = view_along(input, labels.axis, kept);
  return reduction;
}

std::vector<PlannedReduction> split_labels(const Plan& plan, const PlannedReduction& reduction) {
  // So few groups are never worth reading a block twice.
  constexpr std::int64_t kFewLabels = 32;
  const Reduce& reduce = reduction.reduce;
  if (labels_per_task(plan, reduction)) return {reduction};
  if (has_large_states(reduction) &&
      reads_slices_apart(formula_of(reduction.inputs.front()), reduce.labels.value().axis)) {
    if (PlannedReduction sorted = sorted_by_label(reduction); labels_per_task(plan, sorted)) {
      return {std::move(sorted)};
    }
  }
  const std::int64_t count = reduce.labels ? reduction.shape[reduce.labels->axis] : 1;
  if (count <= kFewLabels) return {reduction};

  const Formula formula = formula_of(reduction.inputs.front());
  const Coords group = follow_inputs(std::array{&formula}, reduce.axes).chunk;
  std::int64_t fitting = plan.budget() / 8 / kStateBytes;
  for (int axis = 0; axis < group.size(); ++axis) {
    if (!reduce.axes[axis]) fitting /= std::min(group[axis], reduction.shape[axis]);
  }
  fitting = std::max<std::int64_t>(fitting, 1);
  std::vector<PlannedReduction> parts;
  for (std::int64_t first = 0; first < count; first += fitting) {
    parts.push_back(select_labels(reduction, {first, 1, std::min(fitting, count - first)}));
  }
  return parts;
}

PlannedPtr join_labels(Plan& plan, const Reduce& reduce, std::span<const InputPtr> results) {
  std::vector<PlannedPtr> parts;
  for (const InputPtr& result : results) parts.push_back(leaf(result));
  return parts.size() == 1 ? parts.front() : joined(plan, parts, reduce.labels.value().axis);
}

}  // namespace chunkwise::internal
