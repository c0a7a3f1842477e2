#include "graph/node.hpp"

#include <unordered_set>
#include <utility>

#include "base/fail.hpp"

namespace chunkwise::internal {

Node::Node(const Coords& shape, DType dtype, Kind kind, std::vector<NodePtr> inputs)
    : shape_(shape),
      size_(product(shape)),
      dtype_(dtype),
      kind_(std::move(kind)),
      inputs_(std::move(inputs)) {
  for (const NodePtr& input : inputs_) height_ = std::max(height_, input->height() + 1);
}

Node::~Node() {
  // The outermost destructor releases the whole graph in a loop; the others hand it their inputs.
  thread_local std::vector<NodePtr>* pending = nullptr;
  if (pending != nullptr) {
    for (NodePtr& input : inputs_) pending->push_back(std::move(input));
    return;
  }
  pending = &inputs_;
  while (!inputs_.empty()) {
    const NodePtr last = std::move(inputs_.back());
    inputs_.pop_back();
  }
  pending = nullptr;
}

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
  std::vector<int> order(shape.size(), -1);
  order[axis] = 0;
  const Coords line{shape[axis]};
  return view(make_node(line, int64, Iota{}), IndexMap::arrange(line, order));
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

NodePtr broadcast(const NodePtr& input, const Coords& shape) {
  if (input->shape() == shape) return input;
  if (!can_broadcast(input->shape(), shape)) {
    fail<ValueError>("could not broadcast an array of shape {} to shape {}",
                     to_string(input->shape()), to_string(shape));
  }
  return view(input, IndexMap::broadcast(input->shape(), shape));
}

NodePtr apply_op(const Apply& apply, DType dtype, std::vector<NodePtr> inputs) {
  Coords shape;
  for (const NodePtr& input : inputs) shape = broadcast_shapes(shape, input->shape());
  return make_node(shape, dtype, apply, std::move(inputs));
}

std::vector<NodePtr> in_dependency_order(std::span<const NodePtr> roots) {
  std::vector<NodePtr> order;
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<const NodePtr*, std::size_t>> path;
  for (const NodePtr& root : roots) {
    if (seen.insert(root.get()).second) path.emplace_back(&root, 0);
    while (!path.empty()) {
      const NodePtr& node = *path.back().first;
      const std::size_t next = path.back().second++;
      if (next == node->inputs().size()) {
        order.push_back(node);
        path.pop_back();
      } else if (seen.insert(node->inputs()[next].get()).second) {
        path.emplace_back(&node->inputs()[next], 0);
      }
    }
  }
  return order;
}

}  // namespace chunkwise::internal
