#include "index/index_map.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace chunkwise::internal {

Region whole_region(const Coords& shape) {
  Region region;
  region.reserve(shape.size());
  for (const std::int64_t extent : shape) region.push_back({0, 1, extent});
  return region;
}

Coords region_shape(const Region& region) {
  Coords shape;
  for (const Run& run : region) shape.push_back(run.count);
  return shape;
}

IndexMap IndexMap::identity(const Coords& shape) { return of_region(whole_region(shape)); }

IndexMap IndexMap::of_region(const Region& region) {
  IndexMap map{region_shape(region), {}};
  map.axes.reserve(region.size());
  for (int axis = 0; axis < map.shape.size(); ++axis) map.axes.push_back({axis, region[axis]});
  return map;
}

IndexMap IndexMap::of_box(const Box& box) {
  Region region = whole_region(box.shape);
  for (int axis = 0; axis < box.shape.size(); ++axis) region[axis].start = box.start[axis];
  return of_region(region);
}

IndexMap IndexMap::broadcast(const Coords& from, const Coords& to) {
  IndexMap map{to, {}};
  map.axes.reserve(from.size());
  for (int axis = 0; axis < from.size(); ++axis) {
    const int target = axis + to.size() - from.size();
    map.axes.push_back(from[axis] == to[target] ? AxisMap{target, Run{0, 1, from[axis]}}
                                                : AxisMap::fixed(0));
  }
  return map;
}

IndexMap IndexMap::arrange(const Coords& array_shape, const std::vector<int>& order) {
  IndexMap map{{}, std::vector<AxisMap>(array_shape.size(), AxisMap::fixed(0))};
  for (const int axis : order) {
    if (axis >= 0) map.axes[axis] = {map.shape.size(), Run{0, 1, array_shape[axis]}};
    map.shape.push_back(axis >= 0 ? array_shape[axis] : 1);
  }
  return map;
}

IndexMap IndexMap::along(const Coords& array_shape, int axis, const IndexList& indices) {
  IndexMap map = identity(array_shape);
  map.shape[axis] = indices.size();
  map.axes[axis].indices = indices;
  return map;
}

IndexMap IndexMap::then(const IndexMap& next) const {
  IndexMap result{next.shape, axes};
  for (AxisMap& axis : result.axes) {
    if (axis.follows == AxisMap::kFixed) continue;
    const AxisMap& positions = next.axes[axis.follows];
    axis = {positions.follows, axis.indices.select(positions.indices)};
  }
  return result;
}

IndexMap IndexMap::relative_to(const Region& region) const {
  IndexMap result = *this;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    result.axes[axis].indices = axes[axis].indices.relative_to(region[axis]);
  }
  return result;
}

Region IndexMap::hull() const {
  Region region;
  region.reserve(axes.size());
  for (const AxisMap& axis : axes) region.push_back(axis.indices.hull());
  return region;
}

bool IndexMap::is_identity(const Coords& array_shape) const {
  if (shape != array_shape) return false;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis] != AxisMap{axis, Run{0, 1, shape[axis]}}) return false;
  }
  return true;
}

int IndexMap::followers(int axis) const {
  return static_cast<int>(std::ranges::count(axes, axis, &AxisMap::follows));
}

bool IndexMap::is_slice() const {
  return std::ranges::all_of(axes, [&](const AxisMap& axis) {
    return axis.follows == AxisMap::kFixed ||
           (axis.indices.is_one_run() && followers(axis.follows) == 1);
  });
}

std::size_t IndexMap::hash() const {
  std::size_t hash = shape.size();
  for (const AxisMap& axis : axes) {
    hash = mix_hash(mix_hash(hash, static_cast<std::uint64_t>(axis.follows)), axis.indices.hash());
  }
  return hash;
}

std::vector<IndexList> unravel_list(const IndexList& flat, const Coords& shape) {
  if (shape.size() == 1) return {flat};
  std::vector<IndexList::Builder> builders(shape.size());
  for (Run run : flat.runs()) {
    while (run.count > 0 && !shape.empty()) {
      const std::int64_t length = run.count_in_first_cell(shape.back());
      const Coords position = unravel(run.start, shape);
      for (int axis = 0; axis < shape.size(); ++axis) {
        builders[axis].add({position[axis], axis + 1 == shape.size() ? run.step : 0, length});
      }
      run = run.part(length, run.count - length);
    }
  }
  std::vector<IndexList> lists;
  lists.reserve(builders.size());
  for (IndexList::Builder& builder : builders) lists.push_back(builder.build());
  return lists;
}

IndexList ravel_map(const IndexMap& map, const Coords& array_shape) {
  IndexList::Builder builder;
  if (product(map.shape) == 0) return builder.build();
  const Coords strides = dense_strides(array_shape, 1);
  const int last = map.shape.size() - 1;
  const std::int64_t row_length = last < 0 ? 1 : map.shape[last];
  Coords rows = map.shape;
  if (last >= 0) rows.pop_back();
  Coords row(rows.size(), 0);
  do {
    for (std::int64_t done = 0; done < row_length;) {
      Run flat{0, 0, row_length - done};
      for (int axis = 0; axis < array_shape.size(); ++axis) {
        const auto& [follows, indices] = map.axes[axis];
        const bool fixed = follows == AxisMap::kFixed;
        const bool along_row = !fixed && follows == last;
        std::int64_t position = along_row ? done : 0;
        if (!fixed && !along_row) position = row[follows];
        const Run run = indices.run_from(position);
        flat.start += run.start * strides[axis];
        if (!along_row) continue;
        flat.step += run.step * strides[axis];
        flat.count = std::min(flat.count, run.count);
      }
      builder.add(flat);
      done += flat.count;
    }
  } while (advance(row, rows));
  return builder.build();
}

Coords broadcast_shapes(const Coords& a, const Coords& b) {
  Coords result = a.size() >= b.size() ? a : b;
  const Coords& shorter = a.size() >= b.size() ? b : a;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& extent = result[axis + result.size() - shorter.size()];
    if (extent == 1) {
      extent = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != extent) {
      fail<ValueError>("operands could not be broadcast together with shapes {} and {}",
                       to_string(a), to_string(b));
    }
  }
  return result;
}

bool can_broadcast(const Coords& from, const Coords& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; });
}

}  // namespace chunkwise::internal
