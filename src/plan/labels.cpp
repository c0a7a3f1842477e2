#include "plan/labels.hpp"

#include <algorithm>
#include <array>

#include "plan/structure/concat.hpp"

namespace chunkwise::internal {

NodePtr select_labels(const NodePtr& reduction, const Run& wanted) {
  Reduce reduce = *reduction->as<Reduce>();
  Reduce::Labels& labels = reduce.labels.value();
  Coords shape = reduction->shape();
  if (wanted.count == shape[labels.axis]) return reduction;
  shape[labels.axis] = wanted.count;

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
  std::vector<NodePtr> inputs = reduction->inputs();
  for (NodePtr& input : inputs) {
    input = view(input, IndexMap::along(input->shape(), labels.axis, kept));
  }
  return make_node(shape, reduction->dtype(), std::move(reduce), std::move(inputs));
}

std::vector<NodePtr> split_labels(const Plan& plan, const NodePtr& reduction) {
  // One figure for all folds, so that a sum and its count are cut alike and share their passes.
  constexpr std::int64_t kStateBytes = 32;
  // So few groups are never worth reading a block twice.
  constexpr std::int64_t kFewLabels = 32;
  const Reduce& reduce = *reduction->as<Reduce>();
  const std::int64_t count = reduce.labels ? reduction->shape()[reduce.labels->axis] : 1;
  if (count <= kFewLabels) return {reduction};

  const Formula formula = formula_of(reduction->inputs().front());
  const Coords group = follow_inputs(std::array{&formula}, reduce.axes).chunk;
  std::int64_t fitting = plan.budget() / 8 / kStateBytes;
  for (int axis = 0; axis < group.size(); ++axis) {
    if (!reduce.axes[axis]) fitting /= std::min(group[axis], reduction->shape()[axis]);
  }
  fitting = std::max<std::int64_t>(fitting, 1);
  std::vector<NodePtr> parts;
  for (std::int64_t first = 0; first < count; first += fitting) {
    parts.push_back(select_labels(reduction, {first, 1, std::min(fitting, count - first)}));
  }
  return parts;
}

NodePtr join_labels(Plan& plan, const Node& reduction, std::span<const InputPtr> results) {
  std::vector<NodePtr> parts;
  for (const InputPtr& result : results) parts.push_back(leaf(result));
  if (parts.size() == 1) return parts.front();
  const NodePtr joined = concatenate(parts, reduction.as<Reduce>()->labels.value().axis);
  return dynamic_cast<const Algorithm&>(**joined->as<OperationPtr>()).plan(*joined, plan);
}

}  // namespace chunkwise::internal
