#include "cluster/collective/exchange/patch.hpp"

#include <algorithm>

namespace chunkwise::internal::inline collective {

namespace {

/// Copies with one strided call for each combination of the axes' parts: a run that the box cuts
/// at the front, the whole runs, and one that it cuts at the back.
struct StripedCopy {
  struct Loops {
    Strided whole;
    Strided packed;
    Coords shape;

    void add(std::int64_t count, std::int64_t whole_stride, std::int64_t packed_stride) {
      if (count == 1) return;
      shape.push_back(count);
      whole.strides.push_back(whole_stride);
      packed.strides.push_back(packed_stride);
    }
  };

  void run() const { from_axis(0, {{whole.data, {}}, {packed.data, {}}, {}}); }

  void from_axis(int axis, const Loops& outer) const {  // NOLINT(misc-no-recursion)
    if (axis == box.shape.size()) {
      copy_strided(into_whole ? outer.whole : outer.packed, into_whole ? outer.packed : outer.whole,
                   outer.shape, itemsize);
      return;
    }
    const Stripes& stripes = patch.axes[static_cast<std::size_t>(axis)];
    const std::int64_t first = stripes.count_before(box.start[axis]);
    const std::int64_t end = stripes.count_before(box.start[axis] + box.shape[axis]);
    const std::int64_t whole_stride = whole.strides[axis];
    const std::int64_t packed_stride = packed.strides[axis];
    for (std::int64_t at = first; at < end;) {
      const std::int64_t length = std::min(stripes.run - at % stripes.run, end - at);
      const std::int64_t runs = length == stripes.run ? (end - at) / length : 1;
      Loops inner = outer;
      inner.whole.data += (stripes.position_of(at) - box.start[axis]) * whole_stride;
      inner.packed.data += (at - first) * packed_stride;
      if (runs > 1) inner.add(runs, stripes.period * whole_stride, length * packed_stride);
      inner.add(length, whole_stride, packed_stride);
      from_axis(axis + 1, inner);
      at += runs * length;
    }
  }

  const Patch& patch;
  const Box& box;
  const Strided& whole;
  const Strided& packed;
  std::size_t itemsize;
  bool into_whole;
};

}  // namespace

std::int64_t Stripes::count_before(std::int64_t position) const {
  const std::int64_t distance = std::max<std::int64_t>(std::min(position, end) - start, 0);
  return distance / period * run + std::min(distance % period, run);
}

Box Patch::in_buffer(const Box& box) const {
  Box local = box;
  for (int axis = 0; axis < box.shape.size(); ++axis) {
    const Stripes& stripes = axes[static_cast<std::size_t>(axis)];
    const std::int64_t first = stripes.count_before(box.start[axis]);
    local.start[axis] = stripes.offset + first;
    local.shape[axis] = stripes.count_before(box.start[axis] + box.shape[axis]) - first;
  }
  return local;
}

std::int64_t Patch::count_in(const Box& box) const { return product(in_buffer(box).shape); }

Coords Patch::shape() const {
  Coords extents;
  for (const Stripes& stripes : axes) extents.push_back(stripes.count());
  return extents;
}

void Patch::extract(const Strided& packed, const Strided& whole, const Box& box,
                    std::size_t itemsize) const {
  StripedCopy{*this, box, whole, packed, itemsize, false}.run();
}

void Patch::insert(const Strided& whole, const Strided& packed, const Box& box,
                   std::size_t itemsize) const {
  StripedCopy{*this, box, whole, packed, itemsize, true}.run();
}

}  // namespace chunkwise::internal::inline collective
