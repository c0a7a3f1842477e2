#include "ops/index/keys.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/reductions.hpp"

namespace chunkwise::internal {

namespace {

/// Joins, in C order, what `add(builder, values, count, first)` makes of each slab of `node`.
template <class Add>
IndexList list_from_slabs(const NodePtr& node, Add add) {
  constexpr std::int64_t kSlabElements = std::int64_t{1} << 18;
  if (node->size() == 0) return {};
  const Coords slab = slab_of(node->shape(), kSlabElements);
  std::mutex mutex;
  std::map<std::int64_t, IndexList> parts;
  const auto visit = [&](const Box& box, const std::byte* values) {
    const std::int64_t first = ravel(box.start, node->shape());
    IndexList::Builder builder;
    add(builder, values, product(box.shape), first);
    IndexList part = builder.build();
    const std::scoped_lock lock(mutex);
    parts.emplace(first, std::move(part));
  };
  evaluate({{node, visiting_target(node->dtype(), {slab, slab}, visit)}});
  IndexList::Builder all;
  for (auto& [first, part] : parts) {
    for (const Run& run : part.runs()) all.add(run);
    part = {};
  }
  return all.build();
}

/// The C-order numbers of the true elements.
IndexList true_positions(const NodePtr& mask) {
  return list_from_slabs(mask, [](IndexList::Builder& builder, const std::byte* flags,
                                  std::int64_t count, std::int64_t first) {
    const auto is_true = [](std::byte flag) { return flag != std::byte{0}; };
    const std::byte* end = flags + count;
    for (const std::byte* next = flags; next != end;) {
      const std::byte* start = std::find_if(next, end, is_true);
      next = std::find_if_not(start, end, is_true);
      builder.add({first + (start - flags), 1, next - start});
    }
  });
}

Run resolve_slice(const Slice& slice, std::int64_t extent) {
  if (slice.step == 0) throw ValueError("slice step cannot be zero");
  const std::int64_t step = std::clamp(slice.step, -extent - 1, extent + 1);
  const std::int64_t lowest = step < 0 ? -1 : 0;
  const std::int64_t highest = lowest + extent;
  const auto bound = [&](const std::optional<std::int64_t>& given, std::int64_t otherwise) {
    if (!given) return otherwise;
    return std::clamp(*given < 0 ? *given + extent : *given, lowest, highest);
  };
  const std::int64_t start = bound(slice.start, step < 0 ? highest : lowest);
  const std::int64_t stop = bound(slice.stop, step < 0 ? lowest : highest);
  const std::int64_t length = step < 0 ? start - stop : stop - start;
  if (length <= 0) return {};
  return {start, step, ceil_div(length, std::abs(step))};
}

/// The indices, in C order, that an array of integers gives for that axis of `extent`.
IndexList resolve_indices(const NodePtr& indices, std::int64_t extent, int axis) {
  return list_from_slabs(cast(indices, int64),
                         [&](IndexList::Builder& builder, const std::byte* bytes,
                             std::int64_t count, std::int64_t /*first*/) {
                           const auto* values = reinterpret_cast<const std::int64_t*>(bytes);
                           for (std::int64_t i = 0; i < count; ++i)
                             builder.add(checked_index(values[i], extent, axis));
                         });
}

/// One item of a key, with the axes of the array that it applies to.
struct Item {
  Index::Value value;
  NodePtr array{};
  int axis = 0;

  template <class T>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<T>(value);
  }
  [[nodiscard]] bool is_mask() const { return array && array->dtype().is_bool(); }
  [[nodiscard]] int axes_taken() const {
    if (is_mask()) return array->rank();
    return is<NewAxis>() || is<Ellipsis>() ? 0 : 1;
  }
};

/// With a whole slice for each axis that the key leaves out. An ellipsis stays, taking no axes.
std::vector<Item> expand(const Key& key, const Coords& shape) {
  std::vector<Item> items;
  int taken = 0;
  for (const Index& index : key) {
    Item& item = items.emplace_back(Item{index.value()});
    if (item.is<Array>()) item.array = node_of(std::get<Array>(item.value));
    if (item.array && !item.is_mask() && !item.array->dtype().is_integer()) {
      throw IndexError("arrays used as indices must be of integer (or boolean) type");
    }
    taken += item.axes_taken();
  }
  if (std::ranges::count_if(items, &Item::is<Ellipsis>) > 1) {
    throw IndexError("an index can only have a single ellipsis ('...')");
  }
  if (taken > shape.size()) {
    fail<IndexError>("too many indices for array: array is {}-dimensional, but {} were indexed",
                     shape.size(), taken);
  }
  items.insert(std::ranges::find_if(items, &Item::is<Ellipsis>), shape.size() - taken, {Slice{}});
  int axis = 0;
  for (Item& item : items) {
    item.axis = axis;
    axis += item.axes_taken();
    for (int i = 0; item.is_mask() && i < item.array->rank(); ++i) {
      if (item.array->shape()[i] == shape[item.axis + i]) continue;
      fail<IndexError>(
          "boolean index did not match indexed array along axis {}; size of axis is {} but size "
          "of corresponding boolean axis is {}",
          item.axis + i, shape[item.axis + i], item.array->shape()[i]);
    }
  }
  return items;
}

class SelectionBuilder {
 public:
  explicit SelectionBuilder(const Coords& shape) : array_shape_(shape) {
    selection_.map.axes.resize(shape.size());
  }

  /// Returns the number of the new axis in the map.
  int add_axis(std::int64_t extent, int origin) {
    if (selection_.shape.size() == kMaxRank) {
      fail<IndexError>("the result would have more than {} axes", kMaxRank);
    }
    selection_.shape.push_back(extent);
    selection_.origins.push_back(origin);
    selection_.map.shape.push_back(extent);
    return selection_.map.shape.size() - 1;
  }

  /// Adds axes to the result that are one axis in the map.
  int add_joined_axes(const Coords& shape) {
    for (const std::int64_t extent : shape) add_axis(extent, -1);
    selection_.map.shape.resize(selection_.map.shape.size() - shape.size(), 0);
    selection_.map.shape.push_back(product(shape));
    return selection_.map.shape.size() - 1;
  }

  void index(int axis, AxisMap map) { selection_.map.axes[axis] = std::move(map); }

  void add_list(int axis, const IndexList& list) {
    index(axis, {add_axis(list.size(), axis), list});
  }

  void add_basic(const Item& item) {
    if (item.is<NewAxis>()) {
      add_axis(1, -1);
    } else if (const auto* slice = std::get_if<Slice>(&item.value)) {
      add_list(item.axis, resolve_slice(*slice, array_shape_[item.axis]));
    } else if (const auto* position = std::get_if<std::int64_t>(&item.value)) {
      index(item.axis,
            AxisMap::fixed(checked_index(*position, array_shape_[item.axis], item.axis)));
    }
  }

  Selection finish(bool is_view) {
    selection_.is_view = is_view;
    return std::move(selection_);
  }

 private:
  Coords array_shape_;
  Selection selection_;
};

/// The indices that an index array, or one axis of a mask, gives for an axis of the array.
struct Points {
  int axis;  // -1 for a mask with no axes, which only adds to the shape
  Coords shape;
  NodePtr array{};
  IndexList list{};
};

std::vector<Points> points_of(const std::vector<Item>& items) {
  std::vector<Points> all;
  for (const Item& item : items) {
    if (!item.array) continue;
    if (!item.is_mask()) {
      all.push_back({item.axis, item.array->shape(), item.array});
      continue;
    }
    const IndexList flat = true_positions(item.array);
    if (item.array->rank() == 0) all.push_back({-1, {flat.size()}});
    int axis = item.axis;
    for (IndexList& list : unravel_list(flat, item.array->shape())) {
      all.push_back({axis++, {flat.size()}, nullptr, std::move(list)});
    }
  }
  return all;
}

Coords common_shape(const std::vector<Points>& all) {
  Coords shape;
  for (const Points& points : all) {
    try {
      shape = broadcast_shapes(shape, points.shape);
    } catch (const ValueError&) {
      fail<IndexError>(
          "shape mismatch: indexing arrays could not be broadcast together with shapes {} {}",
          to_string(shape), to_string(points.shape));
    }
  }
  return shape;
}

void add_points(SelectionBuilder& builder, std::vector<Points> all, const Coords& array_shape) {
  const Coords shape = common_shape(all);
  const auto varies = [](std::int64_t extent) { return extent != 1; };
  // As from np.ix_: each array runs along one axis, and needs no list of all the combinations.
  const bool separable = std::ranges::all_of(
      all, [&](const Points& points) { return std::ranges::count_if(points.shape, varies) <= 1; });
  const bool keeps_name = all.size() == 1 && shape.size() == 1;
  int first = 0;
  if (!separable) first = builder.add_joined_axes(shape);
  for (int axis = 0; separable && axis < shape.size(); ++axis) {
    first = builder.add_axis(shape[axis], keeps_name ? all.front().axis : -1) - axis;
  }
  for (Points& points : all) {
    if (points.axis < 0) continue;
    if (points.array) {
      points.list = resolve_indices(points.array, array_shape[points.axis], points.axis);
    }
    const auto* running = std::ranges::find_if(points.shape, varies);
    if (keeps_name) {
      // Also for a single index, so that the axis keeps its coordinate along with its name.
      builder.index(points.axis, {first, points.list});
    } else if (running == points.shape.end()) {
      builder.index(points.axis, {AxisMap::kFixed, points.list});
    } else if (separable) {
      const auto from_end = static_cast<int>(points.shape.end() - running);
      builder.index(points.axis, {first + shape.size() - from_end, points.list});
    } else {
      const IndexList repeats = ravel_map(IndexMap::broadcast(points.shape, shape), points.shape);
      builder.index(points.axis, {first, points.list.select(repeats)});
    }
  }
}

}  // namespace

void check_indices(const Array& indices, std::int64_t extent, int axis) {
  for (const Array& end : compute({min(indices), max(indices)}))
    checked_index(end.item<std::int64_t>(), extent, axis);
}

Selection resolve_key(const Key& key, const Coords& shape) {
  const std::vector<Item> items = expand(key, shape);
  SelectionBuilder builder(shape);
  const bool has_arrays = std::ranges::any_of(items, &Item::is<Array>);
  // The axes of the points go where their indices stand, or first if others stand between those.
  // Integers count as index arrays in this.
  const auto gives_points = [](const Item& item) { return item.array || item.is<std::int64_t>(); };
  auto place = std::ranges::find_if(items, gives_points);
  if (std::any_of(std::find_if_not(place, items.end(), gives_points), items.end(), gives_points)) {
    place = items.begin();
  }
  for (auto item = items.begin(); item != items.end(); ++item) {
    if (has_arrays && item == place) add_points(builder, points_of(items), shape);
    builder.add_basic(*item);
  }
  const bool is_scalar = std::ranges::all_of(items, &Item::is<std::int64_t>);
  return builder.finish(!has_arrays && !is_scalar);
}

Selection resolve_outer_key(const Key& key, const Coords& shape) {
  SelectionBuilder builder(shape);
  for (const Item& item : expand(key, shape)) {
    if (!item.array) {
      builder.add_basic(item);
    } else if (item.array->rank() > 1 || (item.is_mask() && item.array->rank() == 0)) {
      fail<IndexError>("oindex takes index arrays and masks with one axis, not of shape {}",
                       to_string(item.array->shape()));
    } else if (item.is_mask()) {
      builder.add_list(item.axis, true_positions(item.array));
    } else if (const IndexList list = resolve_indices(item.array, shape[item.axis], item.axis);
               item.array->rank() == 0) {
      builder.index(item.axis, {AxisMap::kFixed, list});
    } else {
      builder.add_list(item.axis, list);
    }
  }
  return builder.finish(false);
}

}  // namespace chunkwise::internal
