#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "array/source.hpp"
#include "chunkwise/scalar.hpp"
#include "graph/functions.hpp"
#include "graph/vertex.hpp"
#include "index/index_map.hpp"

namespace chunkwise::internal {

class Node;
struct UserCode;
using NodePtr = std::shared_ptr<const Node>;

/// The values of a source.
struct Load {
  SourcePtr source;
};

/// One value, with shape ().
struct Constant {
  Scalar value;
};

/// 0, 1, 2 and so on, as int64 along one axis.
struct Iota {};

/// An element-wise operation. Its inputs broadcast to the node's shape.
struct Apply {
  Op op;
  std::string_view text{};  ///< Of static storage. See Op::Library and Op::Require.
  std::shared_ptr<const UserCode> code{};
};

/// A selection from the input.
struct View {
  IndexMap map;
};

/// Every window along `axis`. Its length is the extent of the node's last axis, which the input
/// lacks: element [.., i, .., j] is the input's [.., i + j, ..].
struct SlidingWindow {
  int axis;
};

/// A way to combine many values into one, in any order.
enum class Fold : std::uint8_t {
  Sum,
  Product,
  Min,
  Max,
  NanMin,
  NanMax,
  /// These two have a second input, of int64 positions, and give the least that has the extreme.
  ArgMin,
  ArgMax,
  Variance,
  NanVariance,
};

/// Folds the input along `axes`, which remain with extent 1. Floats are summed and multiplied in at
/// least float64. The input is not empty.
struct Reduce {
  /// Positions along one of the axes that share a label fold together, into the position of that
  /// number. Every number up to the result's extent occurs.
  struct Labels {
    int axis;
    IndexList numbers;

    friend bool operator==(const Labels&, const Labels&) = default;
  };

  Fold fold;
  std::vector<bool> axes;
  /// What a sum of floats is divided by, or what a variance takes from the count.
  double parameter = 0;
  std::optional<Labels> labels{};
};

/// An operation with an algorithm of its own, which plan/algorithm.hpp defines.
class Algorithm;
using AlgorithmPtr = std::shared_ptr<const Algorithm>;

/// A vertex of the logical graph, which says what the user asked for and not how to compute it.
class Node final
    : public Vertex<Node, Load, Constant, Iota, Apply, View, Reduce, SlidingWindow, AlgorithmPtr> {
 public:
  using Vertex::Vertex;
};

/// Throws ValueError if the shape is past the limits. An empty node forgets how it was made, so no
/// later stage meets an operation on nothing.
NodePtr make_node(const Coords& shape, DType dtype, Node::Kind kind,
                  std::vector<NodePtr> inputs = {});

NodePtr load(SourcePtr source);
NodePtr constant(const Scalar& value);
NodePtr filled(const Coords& shape, const Scalar& value);
/// The position along `axis`, in a shape that broadcasts to `shape`.
NodePtr positions(const Coords& shape, int axis);
/// The C-order number of the position along the chosen `axes`, broadcast to `shape`.
NodePtr flat_positions(const Coords& shape, const std::vector<bool>& axes);
NodePtr view(const NodePtr& input, const IndexMap& map);
/// With the axis `from` moved to `to`.
NodePtr with_moved_axis(const NodePtr& input, int from, int to);

/// `input`, whose axes are the `axes` of an array of `rank` axes, so that it broadcasts to that.
NodePtr placed_along(const NodePtr& input, const std::vector<int>& axes, int rank);

/// Throws ValueError if the shapes do not allow it.
NodePtr broadcast(const NodePtr& input, const Coords& shape);

// These two work on planned graphs as well.
/// Takes `indices` along `axis`, and all of the other axes.
template <class Ptr>
Ptr view_along(const Ptr& input, int axis, const IndexList& indices) {
  return view(input, IndexMap::along(input->shape(), axis, indices));
}
/// With `count` new axes of extent 1, from `axis` on.
template <class Ptr>
Ptr with_new_axes(const Ptr& input, int axis, int count = 1) {
  std::vector<int> order = numbers_from(0, input->rank());
  order.insert(order.begin() + axis, count, -1);
  return view(input, IndexMap::arrange(input->shape(), order));
}

/// The window must fit the axis.
NodePtr sliding_windows(const NodePtr& input, int axis, std::int64_t length);
NodePtr cast(const NodePtr& input, DType dtype);
/// The inputs must already have the types that `apply.op` takes.
NodePtr apply_op(const Apply& apply, DType dtype, std::vector<NodePtr> inputs);

}  // namespace chunkwise::internal
