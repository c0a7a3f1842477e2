#pragma once

#include "runtime/plan.hpp"

namespace chunkwise::internal {

// For algorithms whose lanes run along one axis.

/// The lanes of the boxes that line up with the inputs of `node`, which is planned: a box of extent
/// 1 along `axis`. It has fewer of them if, at `lane_bytes` each, they would take much memory.
Coords lanes_per_block(const Plan& plan, const NodePtr& node, int axis, std::int64_t lane_bytes);

/// Memory for a box of `shape`, in which each lane along `axis` is contiguous and follows the last.
Strided take_lanes(Worker& worker, const Coords& shape, int axis, DType dtype);

/// Evaluates `box` into such memory.
Strided evaluate_lanes(Worker& worker, const Expression& expression, const Box& box, int axis,
                       DType dtype);

inline Coords with_extent(Coords shape, int axis, std::int64_t extent) {
  shape[axis] = extent;
  return shape;
}

}  // namespace chunkwise::internal
