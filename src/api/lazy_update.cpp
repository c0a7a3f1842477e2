// Changes such as `x += y` on a slice of an expression, with nothing evaluated.

#include "api/state.hpp"
#include "chunkwise/adapters.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// Each lazy update adds work on every element. An expression that has grown this deep, as in a
/// loop over slices, is cheaper to evaluate and then to change in memory.
constexpr int kMaxLazyHeight = 100;

/// Whether each element of an array of `shape` is in `slice`. It broadcasts to that shape.
NodePtr is_in_slice(const IndexMap& slice, const Coords& shape) {
  NodePtr inside = constant(Scalar(true).cast(bool_));
  for (int axis = 0; axis < shape.size(); ++axis) {
    const Run range = slice.axes[axis].indices.hull();
    if (range.count == shape[axis]) continue;
    const NodePtr position = positions(shape, axis);
    const NodePtr offset = call("remainder", {position, range.step});
    for (const NodePtr& holds : {call("greater_equal", {position, range.start}),
                                 call("less_equal", {position, range.last()}),
                                 call("equal", {offset, range.start % range.step})}) {
      inside = call("logical_and", {inside, holds});
    }
  }
  return inside;
}

/// Spreads values of the shape of `slice` over the array that it is taken from, so that each is at
/// its place. An element outside the slice gets a neighbour's value.
NodePtr spread_over(const NodePtr& values, const IndexMap& slice, const Coords& shape) {
  IndexMap inverse{shape, std::vector(slice.shape.size(), AxisMap::fixed(0))};
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto& [follows, indices] = slice.axes[axis];
    if (follows == AxisMap::kFixed) continue;
    const Run range = indices.hull();
    const bool is_reversed = indices.runs().front().step < 0;
    const Run places = is_reversed ? Run{range.count - 1, -1, range.count} : Run{0, 1, range.count};
    IndexList::Builder list;
    if (range.start > 0) list.add({places.start, 0, range.start});
    if (range.step == 1) {
      list.add(places.part(0, range.count - 1));
    } else {
      for (std::int64_t i = 0; i + 1 < range.count; ++i) list.add({places.at(i), 0, range.step});
    }
    list.add({places.last(), 0, shape[axis] - range.last()});
    inverse.axes[follows] = {axis, list.build()};
  }
  return view(broadcast(values, slice.shape), inverse);
}

/// Null unless the array is a view that only slices and rearranges axes.
const IndexMap* slice_of(const ArrayState& state) {
  if (state.steps().size() != 1) return nullptr;
  const auto* map = std::get_if<IndexMap>(&state.steps().front());
  return map != nullptr && map->is_slice() ? map : nullptr;
}

/// Whether a change to the array can be made in the contents that it shares with others: those are
/// no file and no wrapped memory, and it is all of them or a slice.
bool can_change_contents(const Array& array) {
  const ArrayState& state = ArrayState::of(array);
  return state.contents().is_in_own_memory() && !state.is_read_only() &&
         (!state.is_view() || slice_of(state) != nullptr) && array.size() != 0;
}

}  // namespace

std::pair<std::uintptr_t, std::int64_t> graph_state(const Array& array) {
  const NodePtr own = node_of(array);
  const NodePtr whole = ArrayState::of(array).contents().node();
  return {reinterpret_cast<std::uintptr_t>(own.get()), own.use_count() + whole.use_count()};
}

void show_instead(const Array& target, const Array& values) {
  if (!can_change_contents(target)) return;
  const ArrayState& state = ArrayState::of(target);
  const auto lock = state.lock_for_writing();
  NodePtr shown = node_of(values);
  if (const IndexMap* slice = slice_of(state)) {
    NodePtr whole = state.contents().node();
    if (whole->height() > kMaxLazyHeight) whole = node_of(make_array(whole).compute());
    shown = select(is_in_slice(*slice, whole->shape()), spread_over(shown, *slice, whole->shape()),
                   whole);
  }
  state.contents().redefine(shown);
}

Array updated(Array target, const std::string& function, const Operand& value) {
  // This also refuses an operand of the wrong type or shape.
  Array independent = make_array(node_of(target));
  independent.update(function, value);

  if (!can_change_contents(target)) return independent;
  const ArrayState& state = ArrayState::of(target);
  Contents& contents = state.contents();
  const IndexMap* slice = slice_of(state);
  const auto lock = state.lock_for_writing();
  const NodePtr whole = contents.node();
  if (slice == nullptr || !contents.is_expression() || whole->height() > kMaxLazyHeight) {
    target.update(function, value);
    return target;
  }
  // The whole is updated and then masked, since that adds only element-wise work to its graph.
  Array changed = make_array(whole);
  const Array* operand = value.array();
  changed.update(function, operand == nullptr ? value
                                              : make_array(spread_over(node_of(*operand), *slice,
                                                                       whole->shape())));
  contents.redefine(select(is_in_slice(*slice, whole->shape()), node_of(changed), whole));
  return target;
}

}  // namespace chunkwise
