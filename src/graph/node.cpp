#include "graph/node.hpp"

#include <utility>

#include "base/fail.hpp"

namespace chunkwise::internal {

NodePtr make_node(const Coords& shape, DType dtype, Node::Kind kind, std::vector<NodePtr> inputs) {
  // Only the extents are checked: operations may pass through a few more axes than users can have.
  Coords elements;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail<ValueError>("negative dimensions are not allowed: {}", to_string(shape));
    elements.push_back(std::max<std::int64_t>(extent, 1));
  }
  byte_size(elements, dtype);
  if (elements != shape && !std::holds_alternative<Load>(kind)) {
    return std::make_shared<Node>(shape, dtype, View{IndexMap::broadcast({}, shape)},
                                  std::vector{constant(Scalar::zero(dtype))});
  }
  return std::make_shared<Node>(shape, dtype, std::move(kind), std::move(inputs));
}

NodePtr load(SourcePtr source) {
  const Source& described = *source;
  return make_node(described.shape(), described.dtype(), Load{std::move(source)});
}

NodePtr constant(const Scalar& value) { return make_node({}, value.dtype(), Constant{value}); }

NodePtr filled(const Coords& shape, const Scalar& value) {
  return view(constant(value), IndexMap::broadcast({}, shape));
}

NodePtr positions(const Coords& shape, int axis) {
  return placed_along(make_node({shape[axis]}, int64, Iota{}), {axis}, shape.size());
}

NodePtr flat_positions(const Coords& shape, const std::vector<bool>& axes) {
  NodePtr flat;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!axes[axis] || shape[axis] == 1) continue;
    NodePtr position = positions(shape, axis);
    if (flat) {
      flat = apply_op({Op::Multiply}, int64, {flat, constant(shape[axis])});
      position = apply_op({Op::Add}, int64, {flat, position});
    }
    flat = position;
  }
  return broadcast(flat ? flat : constant(0), shape);
}

NodePtr view(const NodePtr& input, const IndexMap& map) {
  if (map.is_identity(input->shape())) return input;
  if (const auto* earlier = input->as<View>()) {
    return make_node(map.shape, input->dtype(), View{earlier->map.then(map)}, input->inputs());
  }
  return make_node(map.shape, input->dtype(), View{map}, {input});
}

NodePtr with_moved_axis(const NodePtr& input, int from, int to) {
  std::vector<int> order = numbers_from(0, input->rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return view(input, IndexMap::arrange(input->shape(), order));
}

NodePtr placed_along(const NodePtr& input, const std::vector<int>& axes, int rank) {
  std::vector<int> order(rank, -1);
  for (int own = 0; own < input->rank(); ++own) order[axes[own]] = own;
  return view(input, IndexMap::arrange(input->shape(), order));
}

NodePtr broadcast(const NodePtr& input, const Coords& shape) {
  if (input->shape() == shape) return input;
  if (!can_broadcast(input->shape(), shape)) {
    fail<ValueError>("could not broadcast an array of shape {} to shape {}",
                     to_string(input->shape()), to_string(shape));
  }
  return view(input, IndexMap::broadcast(input->shape(), shape));
}

NodePtr sliding_windows(const NodePtr& input, int axis, std::int64_t length) {
  Coords shape = input->shape();
  shape[axis] = input->shape()[axis] - length + 1;
  shape.push_back(length);
  return make_node(shape, input->dtype(), SlidingWindow{axis}, {input});
}

NodePtr apply_op(const Apply& apply, DType dtype, std::vector<NodePtr> inputs) {
  Coords shape;
  for (const NodePtr& input : inputs) shape = broadcast_shapes(shape, input->shape());
  return make_node(shape, dtype, apply, std::move(inputs));
}

}  // namespace chunkwise::internal
