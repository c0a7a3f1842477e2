#include <algorithm>
#include <numeric>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "codec/traits.hpp"
#include "ops/index/keys.hpp"
#include "ops/index/masked.hpp"
#include "plan/structure/concat.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// For signed integers, NumPy checks the range of its own scalars as it does Python's.
NodePtr converted(const Operand& value, DType dtype) {
  if (const Scalar* scalar = value.scalar();
      scalar != nullptr && dtype.is_signed() && is_plain(scalar->dtype())) {
    return visit_dtype(scalar->dtype(), [&]<class T>(T) {
      return constant((scalar->is_weak() ? *scalar : Scalar(scalar->as<T>())).cast(dtype));
    });
  }
  return term_of(value).to(dtype);
}

/// `value` as NumPy assigns it to elements of that type and shape.
NodePtr fitted(const Operand& value, DType dtype, const Coords& shape) {
  NodePtr node = converted(value, dtype);
  Coords own = node->shape();
  const int extra = own.size() - shape.size();
  if (extra > 0 && std::count(own.begin(), own.begin() + extra, 1) == extra) {
    node = reshaped(node, Shape(own.begin() + extra, own.end()));
  }
  if (!can_broadcast(node->shape(), shape)) {
    fail<ValueError>("could not broadcast input array from shape {} into shape {}", to_string(own),
                     to_string(shape));
  }
  return broadcast(node, shape);
}

/// Python's `a[key] += x` ends by assigning the view that it has changed to itself.
bool changes_nothing(const Assignment& assignment, const NodePtr& whole) {
  const auto* selection = assignment.values->as<View>();
  if (selection == nullptr) {
    return assignment.values == whole && assignment.selection.is_identity(whole->shape());
  }
  return assignment.values->inputs().front() == whole && selection->map == assignment.selection;
}

void write(const ArrayState& state, const Selection& selection, const Operand& value) {
  const NodePtr whole = state.contents().node();
  const NodePtr values = fitted(value, whole->dtype(), selection.shape);
  if (values->size() == 0) return;
  const Assignment assignment =
      state.to_contents({selection.map, reshaped(values, selection.map.shape)});
  if (!changes_nothing(assignment, whole)) state.contents().assign(assignment);
}

/// Whether a large mask can stay a mask, and need not become a list of positions.
bool takes_mask(const Contents& contents, bool has_one_value) {
  if (contents.stored() != nullptr || contents.is_expression()) return true;
  // In compressed memory all blocks are encoded again. Wrapped memory takes only one value so.
  const BlockArrayPtr blocks = contents.blocks();
  return blocks ? !codec_traits(blocks->codec_name()).is_lossy : has_one_value;
}

/// Locks an array whose shape is about to change.
std::unique_lock<TurnMutex> lock_to_resize(const ArrayState& state) {
  if (state.is_view()) throw ValueError("cannot resize a view; resize the array that it shows");
  return state.lock_for_writing();
}

/// `values` as whole slices across `axis` of `array`. With fewer axes, they broadcast to one slice.
NodePtr as_slices(const Operand& values, const Node& array, int axis) {
  NodePtr node = term_of(values).to(array.dtype());
  Coords shape = array.shape();
  if (node->rank() < array.rank()) {
    Shape across = shape.to_shape();
    across.erase(across.begin() + axis);
    shape[axis] = 1;
    return reshaped(fitted(values, array.dtype(), across), shape);
  }
  shape[axis] = node->shape()[axis];
  if (node->shape() != shape) {
    fail<ValueError>("values of shape {} do not fit an array of shape {} except along axis {}",
                     to_string(node->shape()), to_string(array.shape()), axis);
  }
  return node;
}

/// The positions along an axis of `extent` that an index of insert or delete names.
IndexList positions_named(const Index& index, std::int64_t extent) {
  const Selection selection = resolve_outer_key({index}, {extent});
  if (std::holds_alternative<Ellipsis>(index.value()) || selection.shape.size() > 1) {
    throw IndexError("the index must be an integer, a slice or an array with one axis");
  }
  return selection.map.axes.front().indices;
}

/// Where each inserted slice goes, which may be at the end.
std::vector<std::int64_t> insertion_points(const Index& before, std::int64_t extent, int axis) {
  std::vector<std::int64_t> points;
  const auto* array = std::get_if<Array>(&before.value());
  if (const auto* position = std::get_if<std::int64_t>(&before.value())) {
    points = {*position};
  } else if (array != nullptr && array->dtype().is_integer() && array->ndim() <= 1) {
    points = array->to_vector<std::int64_t>();
  } else {
    const IndexList list = positions_named(before, extent);
    for (const Run& run : list.runs()) {
      for (std::int64_t i = 0; i < run.count; ++i) points.push_back(run.at(i));
    }
  }
  for (std::int64_t& point : points) {
    if (point < -extent || point > extent) {
      fail<IndexError>("index {} is out of bounds for axis {} with size {}", point, axis, extent);
    }
    if (point < 0) point += extent;
  }
  return points;
}

}  // namespace

void Array::assign(const Key& key, const Operand& value) {
  const auto lock = state().lock_for_writing();
  const NodePtr node = state().node();
  Key evaluated = key;
  const bool has_one_value = term_of(value).node()->rank() == 0;
  std::optional<CountedMask> mask;
  if (takes_mask(state().contents(), has_one_value)) mask = large_mask(evaluated, node->shape());
  if (mask) {
    const Coords& shape = node->shape();
    const std::int64_t count = mask->totals.back();
    const NodePtr values =
        has_one_value ? constant(make_array(converted(value, node->dtype())).item())
                      : reshaped(spread(fitted(value, node->dtype(), {count}), *mask), shape);
    state().contents().assign(state().to_contents(
        {IndexMap::identity(shape), values, reshaped(load(mask->flags), shape), count}));
    return;
  }
  write(state(), resolve_key(evaluated, node->shape()), value);
}

void Array::assign_oindex(const Key& key, const Operand& value) {
  const auto lock = state().lock_for_writing();
  write(state(), resolve_outer_key(key, state().node()->shape()), value);
}

void Array::update(const std::string& function, const Operand& value) & {
  const auto lock = state().lock_for_writing();
  const Array result = elementwise(function, {*this, value});
  if (!can_cast_same_kind(result.dtype(), dtype())) {
    fail<TypeError>("cannot cast the result of {} from {} to {} in place", function,
                    result.dtype().name(), dtype().name());
  }
  if (result.shape() != shape()) {
    fail<ValueError>("an array of shape {} cannot hold the result of shape {} in place",
                     to_string(Coords(shape())), to_string(Coords(result.shape())));
  }
  if (!state().is_view() && state().contents().is_expression()) {
    state().contents().redefine(cast(node_of(result), dtype()));
  } else {
    assign({ellipsis}, result);
  }
}

void Array::fill(const Operand& value) & { assign({ellipsis}, value); }

void Array::resize(const Shape& shape) {
  const auto lock = lock_to_resize(state());
  check_shape(shape, dtype());
  if (std::ssize(shape) != ndim()) {
    fail<ValueError>("cannot resize an array of {} axes to shape {}", ndim(),
                     to_string(Coords(shape)));
  }
  if (shape != this->shape()) state().contents().resize(shape, {});
}

void Array::append(const Operand& values, int axis) {
  const auto lock = lock_to_resize(state());
  const NodePtr node = state().node();
  axis = normalize_axis(axis, node->rank());
  const NodePtr added = as_slices(values, *node, axis);
  const Coords shape = concatenate({node, added}, axis)->shape();
  std::optional<Assignment> assignment;
  if (added->size() != 0) {
    assignment = {IndexMap::along(shape, axis, Run{node->shape()[axis], 1, added->shape()[axis]}),
                  added};
  }
  if (shape != node->shape()) state().contents().resize(shape, assignment);
}

void Array::insert(const Index& before, const Operand& values, int axis) {
  const auto lock = lock_to_resize(state());
  const NodePtr node = state().node();
  axis = normalize_axis(axis, node->rank());
  const std::int64_t extent = node->shape()[axis];
  const std::vector<std::int64_t> points = insertion_points(before, extent, axis);
  Coords added_shape = node->shape();
  added_shape[axis] = std::ssize(points);
  const NodePtr added = points.size() == 1 ? as_slices(values, *node, axis)
                                           : fitted(values, node->dtype(), added_shape);
  if (points.size() == 1 && points.front() == extent) {
    append(make_array(added), axis);
    return;
  }
  // The result is a selection from the array with the new slices at its end.
  std::vector<std::size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return points[i]; });
  IndexList::Builder positions;
  std::int64_t done = 0;
  for (const std::size_t i : order) {
    positions.add({done, 1, points[i] - done});
    positions.add(
        {extent + static_cast<std::int64_t>(i), 1, points.size() == 1 ? added->shape()[axis] : 1});
    done = points[i];
  }
  positions.add({done, 1, extent - done});
  const NodePtr joined = concatenate({node, added}, axis);
  if (joined->shape() == node->shape()) return;
  state().contents().replace(view_along(joined, axis, positions.build()));
}

void Array::erase(const Index& which, int axis) {
  const auto lock = lock_to_resize(state());
  const NodePtr node = state().node();
  axis = normalize_axis(axis, node->rank());
  const std::int64_t extent = node->shape()[axis];
  const IndexList named = positions_named(which, extent);
  std::vector<std::pair<std::int64_t, std::int64_t>> gaps;
  for (const Run& run : named.runs()) {
    const Run range = hull(run, {});
    const std::int64_t length = range.step == 1 ? range.count : 1;
    for (std::int64_t i = 0; i < range.count; i += length) {
      gaps.emplace_back(range.at(i), range.at(i) + length);
    }
  }
  std::ranges::sort(gaps);
  gaps.emplace_back(extent, extent);
  IndexList::Builder builder;
  std::int64_t done = 0;
  for (const auto& [begin, end] : gaps) {
    if (begin > done) builder.add({done, 1, begin - done});
    done = std::max(done, end);
  }
  const IndexList kept = builder.build();
  const IndexMap selection = IndexMap::along(node->shape(), axis, kept);
  if (kept == IndexList(Run{0, 1, kept.size()})) {
    resize(selection.shape.to_shape());
  } else {
    state().contents().replace(view(node, selection));
  }
}

}  // namespace chunkwise
