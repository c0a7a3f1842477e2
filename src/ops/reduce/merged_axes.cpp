#include "ops/reduce/merged_axes.hpp"

#include <algorithm>

#include "plan/structure/reshape.hpp"

namespace chunkwise::internal {

int first_chosen(const std::vector<bool>& axes) {
  const auto found = std::ranges::find(axes, true);
  return found == axes.end() ? 0 : static_cast<int>(found - axes.begin());
}

Coords merged_shape(const Coords& shape, const std::vector<bool>& axes, std::int64_t extent) {
  Shape merged;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!axes[axis]) merged.push_back(shape[axis]);
  }
  merged.insert(merged.begin() + first_chosen(axes), extent);
  return merged;
}

std::vector<int> merged_origins(const std::vector<bool>& axes) {
  const int kept = std::ranges::count(axes, true) == 1 ? first_chosen(axes) : -1;
  const std::vector<int> all = numbers_from(0, static_cast<int>(axes.size()));
  const Coords origins = merged_shape(Shape(all.begin(), all.end()), axes, kept);
  return {origins.begin(), origins.end()};
}

NodePtr merge_axes(const NodePtr& input, const std::vector<bool>& axes) {
  std::vector<int> order;
  std::vector<int> chosen;
  std::int64_t length = 1;
  for (int axis = 0; axis < input->rank(); ++axis) {
    (axes[axis] ? chosen : order).push_back(axis);
    if (axes[axis]) length *= input->shape()[axis];
  }
  if (chosen.size() == 1) return input;
  order.insert(order.begin() + first_chosen(axes), chosen.begin(), chosen.end());
  return reshaped(view(input, IndexMap::arrange(input->shape(), order)),
                  merged_shape(input->shape(), axes, length));
}

}  // namespace chunkwise::internal
