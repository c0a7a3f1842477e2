#pragma once

#include "base/strided.hpp"
#include "chunkwise/array.hpp"
#include "graph/node.hpp"

namespace chunkwise::internal {

/// How a caller sees a box of the node's values, which lie in C order.
inline Window window_of(const Box& box, const Node& node) {
  return {box.start.to_shape(), box.shape.to_shape(),
          dense_strides(box.shape, node.dtype().itemsize()).to_shape(), node.shape().to_shape()};
}

}  // namespace chunkwise::internal
