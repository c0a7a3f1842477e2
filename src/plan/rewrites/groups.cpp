#include <algorithm>
#include <cstring>
#include <functional>
#include <optional>
#include <utility>

#include "graph/elementwise.hpp"
#include "plan/rewrites/rewriting.hpp"
#include "plan/structure/concat.hpp"

namespace chunkwise::internal {

namespace {

/// The nodes that play the same part in each group.
using Nodes = std::vector<NodePtr>;

/// How many nodes of one group are compared. It bounds the recursion.
constexpr int kMaxVisits = 512;
/// Positions that do not come in order are sorted one by one.
constexpr std::int64_t kMaxSorted = std::int64_t{1} << 24;

template <class Test>
bool all_like_first(const Nodes& nodes, Test test) {
  return std::ranges::all_of(nodes, [&](const NodePtr& node) { return test(*nodes[0], *node); });
}

Nodes inputs_at(const Nodes& nodes, std::size_t place) {
  Nodes inputs;
  inputs.reserve(nodes.size());
  for (const NodePtr& node : nodes) inputs.push_back(node->inputs()[place]);
  return inputs;
}

bool same_shape(const Node& a, const Node& b) { return a.shape() == b.shape(); }

bool same_operation(const Node& a, const Node& b) {
  const auto* x = a.as<Apply>();
  const auto* y = b.as<Apply>();
  return x != nullptr && y != nullptr && x->op == y->op && x->text == y->text &&
         x->code == y->code && a.dtype() == b.dtype();
}

bool same_selection(const Node& a, const Node& b) {
  return a.as<View>() != nullptr && b.as<View>() != nullptr &&
         a.as<View>()->map == b.as<View>()->map;
}

bool same_fold(const Node& a, const Node& b) {
  const auto* x = a.as<Reduce>();
  const auto* y = b.as<Reduce>();
  return x != nullptr && y != nullptr && x->fold == y->fold && x->axes == y->axes && !y->labels &&
         a.dtype() == b.dtype() && (x->parameter == y->parameter || x->fold == Fold::Sum);
}

bool same_leaf(const Node& a, const Node& b) {
  const auto* x = a.as<Constant>();
  const auto* y = b.as<Constant>();
  return &a == &b || (x != nullptr && y != nullptr && a.dtype() == b.dtype() &&
                      std::memcmp(x->value.bytes(), y->value.bytes(), a.dtype().itemsize()) == 0);
}

NodePtr plain_stack(Nodes nodes) {
  for (NodePtr& node : nodes) node = with_new_axes(node, 0);
  return concatenate(nodes, 0);
}

/// The positions that put `indices` in increasing order. Empty if an index is repeated.
std::optional<IndexList> sorting_order(const IndexList& indices) {
  std::int64_t last = -1;
  const auto increases = [&](const Run& run) {
    return (run.step > 0 || run.count == 1) && run.start > std::exchange(last, run.last());
  };
  if (std::ranges::all_of(indices.runs(), increases)) return Run{0, 1, indices.size()};
  if (indices.size() > kMaxSorted) return {};
  std::vector<std::pair<std::int64_t, std::int64_t>> places;
  for (const Run& run : indices.runs()) {
    for (std::int64_t i = 0; i < run.count; ++i) places.emplace_back(run.at(i), std::ssize(places));
  }
  std::ranges::sort(places);
  IndexList::Builder order;
  last = -1;
  for (const auto& [index, position] : places) {
    if (index == std::exchange(last, index)) return {};
    order.add(position);
  }
  return order.build();
}

/// Each change of label costs a call of the kernel. Past this, a pass for each group is faster.
bool changes_too_often(const IndexList& labels, std::int64_t elements) {
  constexpr std::int64_t kFewChanges = std::int64_t{1} << 18;
  constexpr std::int64_t kElementsPerChange = 64;
  std::int64_t changes = 0;
  for (const Run& run : labels.runs()) changes += run.step == 0 ? 1 : run.count;
  return changes > kFewChanges && elements / changes < kElementsPerChange;
}

// NOLINTBEGIN(misc-no-recursion)

/// Joins what the groups reduce along one axis, without a concatenation: element-wise work stays as
/// it is, on selections that list the groups' indices one after another.
class Joiner {
 public:
  /// Null unless the nodes differ in nothing but their selections along `axis`.
  NodePtr joined(const Nodes& nodes, int axis) {
    const auto same_across = [axis](const Node& a, const Node& b) {
      Coords shape = b.shape();
      if (shape.size() == a.rank()) shape[axis] = a.shape()[axis];
      return shape == a.shape();
    };
    if (++visits_ > kMaxVisits || !all_like_first(nodes, same_across)) return nullptr;
    return all_like_first(nodes, same_operation) ? joined_operation(nodes, axis)
                                                 : joined_selection(nodes, axis);
  }

  /// Those of the first selection that was joined.
  [[nodiscard]] const std::optional<IndexList>& indices() const { return indices_; }

 private:
  bool are_equal(const Nodes& nodes) {
    if (all_like_first(nodes, same_leaf)) return true;
    if (++visits_ > kMaxVisits ||
        !(all_like_first(nodes, same_operation) || all_like_first(nodes, same_selection))) {
      return false;
    }
    for (std::size_t i = 0; i < nodes[0]->inputs().size(); ++i) {
      if (!are_equal(inputs_at(nodes, i))) return false;
    }
    return true;
  }

  NodePtr joined_operation(const Nodes& nodes, int axis) {
    const Node& first = *nodes[0];
    Nodes inputs = first.inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const int own = axis + inputs[i]->rank() - first.rank();
      const Nodes operands = inputs_at(nodes, i);
      if ((own < 0 || inputs[i]->shape()[own] == 1) && are_equal(operands)) continue;
      const auto spans_axis = [&](const NodePtr& node) {
        const Node& operand = *node->inputs()[i];
        return operand.rank() == inputs[i]->rank() && operand.shape()[own] == node->shape()[axis];
      };
      if (own < 0 || !std::ranges::all_of(nodes, spans_axis)) return nullptr;
      inputs[i] = joined(operands, own);
      if (!inputs[i]) return nullptr;
    }
    Coords shape = first.shape();
    shape[axis] = 0;
    for (const NodePtr& node : nodes) shape[axis] += node->shape()[axis];
    return broadcast(apply_op(*first.as<Apply>(), first.dtype(), std::move(inputs)), shape);
  }

  NodePtr joined_selection(const Nodes& nodes, int axis) {
    Nodes arrays;
    std::vector<IndexMap> maps;
    for (const NodePtr& node : nodes) {
      const auto* selection = node->as<View>();
      arrays.push_back(selection != nullptr ? node->inputs().front() : node);
      maps.push_back(selection != nullptr ? selection->map : IndexMap::identity(node->shape()));
    }
    // The positions that argmin and argmax count within each group are prefixes of the longest.
    const bool counts = std::ranges::all_of(
        arrays, [](const NodePtr& array) { return array->as<Iota>() != nullptr; });
    if (!counts && !are_equal(arrays)) return nullptr;

    IndexMap all = maps.front();
    all.shape[axis] = 0;
    for (const IndexMap& map : maps) all.shape[axis] += map.shape[axis];
    for (std::size_t source = 0; source < all.axes.size(); ++source) {
      AxisMap& own = all.axes[source];
      IndexList::Builder indices;
      for (const IndexMap& map : maps) {
        const AxisMap& other = map.axes[source];
        if (own.follows == axis ? other.follows != axis : other != own) return nullptr;
        for (const Run& run : other.indices.runs()) indices.add(run);
      }
      if (own.follows != axis) continue;
      own.indices = indices.build();
      if (!indices_ && !counts) indices_ = own.indices;
    }
    return view(*std::ranges::max_element(arrays, {}, &Node::size), all);
  }

  int visits_ = 0;
  std::optional<IndexList> indices_;
};

/// One reduction for all groups, which lie along `axis`. Null if they are not selected along it.
NodePtr labelled(const Nodes& reductions, int axis, DType dtype, double parameter) {
  const Node& first = *reductions[0];
  Joiner joiner;
  Nodes inputs;
  for (std::size_t i = 0; i < first.inputs().size(); ++i) {
    if (!inputs.emplace_back(joiner.joined(inputs_at(reductions, i), axis))) return nullptr;
  }
  const std::optional<IndexList>& indices = joiner.indices();
  const std::optional<IndexList> order = indices ? sorting_order(*indices) : std::nullopt;
  if (!order) return nullptr;
  IndexList::Builder numbers;
  for (std::int64_t group = 0; group < std::ssize(reductions); ++group) {
    numbers.add({group, 0, reductions[group]->inputs()[0]->shape()[axis]});
  }
  const Reduce::Labels labels{axis, numbers.build().select(*order)};
  if (changes_too_often(labels.numbers, inputs[0]->size())) return nullptr;
  for (NodePtr& input : inputs) input = view_along(input, axis, *order);

  const Reduce& reduce = *first.as<Reduce>();
  Coords shape = first.shape();
  shape[axis] = std::ssize(reductions);
  const NodePtr result =
      make_node(shape, dtype, Reduce{reduce.fold, reduce.axes, parameter, labels}, inputs);
  return with_moved_axis(with_new_axes(result, axis), axis + 1, 0);
}

/// Moves a stack down through the work that follows the reductions.
class Stacker {
 public:
  /// The nodes, which have one shape, along a new first axis; or without it, if all are equal.
  NodePtr stacked(const Nodes& nodes) {
    if (all_like_first(nodes, same_leaf)) return nodes[0];
    NodePtr result;
    if (++visits_ <= kMaxVisits && all_like_first(nodes, same_fold)) {
      result = stacked_reductions(nodes);
      has_fused_ = has_fused_ || result;
    } else if (visits_ <= kMaxVisits && have_one_form(nodes)) {
      result = nodes[0]->as<View>() != nullptr ? stacked_views(nodes) : stacked_operations(nodes);
    }
    return result ? result : plain_stack(nodes);
  }

  [[nodiscard]] bool has_fused() const { return has_fused_; }

 private:
  static bool have_one_form(const Nodes& nodes) {
    const auto same_inputs = [](const Node& a, const Node& b) {
      return std::ranges::equal(a.inputs(), b.inputs(), [](const NodePtr& x, const NodePtr& y) {
        return same_shape(*x, *y) && x->dtype() == y->dtype();
      });
    };
    return (all_like_first(nodes, same_operation) || all_like_first(nodes, same_selection)) &&
           all_like_first(nodes, same_inputs);
  }

  NodePtr stacked_views(const Nodes& nodes) {
    const NodePtr input = stacked(inputs_at(nodes, 0));
    if (input->rank() == nodes[0]->inputs()[0]->rank()) return nodes[0];
    const IndexMap& each = nodes[0]->as<View>()->map;
    IndexMap all = IndexMap::identity({std::ssize(nodes)});
    for (const std::int64_t extent : each.shape) all.shape.push_back(extent);
    for (const auto& [follows, indices] : each.axes) {
      all.axes.push_back({follows == AxisMap::kFixed ? follows : follows + 1, indices});
    }
    return view(input, all);
  }

  NodePtr stacked_operations(const Nodes& nodes) {
    const Node& first = *nodes[0];
    Nodes inputs = first.inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const int rank = inputs[i]->rank();
      const NodePtr input = stacked(inputs_at(nodes, i));
      if (input->rank() != rank) inputs[i] = with_new_axes(input, 1, first.rank() - rank);
    }
    return apply_op(*first.as<Apply>(), first.dtype(), std::move(inputs));
  }

  static NodePtr stacked_reductions(const Nodes& nodes) {
    const Node& first = *nodes[0];
    const auto parameter_of = [](const NodePtr& node) { return node->as<Reduce>()->parameter; };
    // The means of groups of different sizes have different divisors.
    const bool divides =
        std::ranges::adjacent_find(nodes, std::not_equal_to(), parameter_of) != nodes.end();
    if (divides && !first.dtype().is_float()) return nullptr;
    NodePtr result;
    for (int axis = 0; axis < first.rank() && !result; ++axis) {
      if (!first.as<Reduce>()->axes[axis]) continue;
      result = divides ? labelled(nodes, axis, float64, 1)
                       : labelled(nodes, axis, first.dtype(), parameter_of(nodes[0]));
    }
    if (!result || !divides) return result;
    Nodes divisors;
    for (const NodePtr& node : nodes) divisors.push_back(constant(parameter_of(node)));
    return cast(call("divide", {result, with_new_axes(plain_stack(divisors), 1, first.rank())}),
                first.dtype());
  }

  int visits_ = 0;
  bool has_fused_ = false;
};

// NOLINTEND(misc-no-recursion)

}  // namespace

NodePtr fuse_groups(const NodePtr& node) {
  const std::optional<int> axis = concatenation_axis(*node);
  const Nodes& parts = node->inputs();
  if (!axis || parts.size() < 2 || parts[0]->shape()[*axis] != 1 || node->rank() >= kMaxRank ||
      !all_like_first(parts, same_shape)) {
    return node;
  }
  Stacker stacker;
  const NodePtr stacked = stacker.stacked(parts);
  if (!stacker.has_fused()) return node;
  std::vector<int> order = numbers_from(1, node->rank());
  order[*axis] = 0;
  return view(stacked, IndexMap::arrange(stacked->shape(), order));
}

}  // namespace chunkwise::internal
