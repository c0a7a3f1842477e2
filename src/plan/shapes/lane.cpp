#include "plan/shapes/lane.hpp"

#include <algorithm>

#include "plan/restaging.hpp"
#include "plan/shapes/walk.hpp"

namespace chunkwise::internal {

Coords lanes_per_block(const Plan& plan, const NodePtr& node, int axis, std::int64_t lane_bytes) {
  const std::int64_t most = std::min(4 * kMiB, plan.budget() / 32) / lane_bytes;
  Coords lanes = with_extent(natural_box(plan, node), axis, 1);
  // Halves of the first axes keep rows long, and divide the inputs' blocks evenly if anything does.
  for (int i = 0; i < lanes.size(); ++i) {
    lanes[i] = std::min(lanes[i], node->shape()[i]);
    while (lanes[i] > 1 && product(lanes) > most) lanes[i] = ceil_div(lanes[i], 2);
  }
  return lanes;
}

Strided take_lanes(Worker& worker, const Coords& shape, int axis, DType dtype) {
  std::vector<bool> axes(shape.size());
  axes[axis] = true;
  const auto itemsize = static_cast<std::int64_t>(dtype.itemsize());
  return {worker.take(shape, dtype).data,
          lane_strides(shape, axes, shape[axis] * itemsize, itemsize)};
}

Strided evaluate_lanes(Worker& worker, const Expression& expression, const Box& box, int axis,
                       DType dtype) {
  Strided lanes = take_lanes(worker, box.shape, axis, dtype);
  expression.evaluate(worker, box, lanes);
  return lanes;
}

}  // namespace chunkwise::internal
