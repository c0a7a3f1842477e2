#include "plan/labels.hpp"

#include <algorithm>
#include <array>

#include "plan/formula_builder.hpp"
#include "plan/structure/concat.hpp"
#include "plan/tiling.hpp"

namespace chunkwise::internal {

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
  // One figure for all folds, so that a sum and its count are cut alike and share their passes.
  constexpr std::int64_t kStateBytes = 32;
  // So few groups are never worth reading a block twice.
  constexpr std::int64_t kFewLabels = 32;
  const Reduce& reduce = reduction.reduce;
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
