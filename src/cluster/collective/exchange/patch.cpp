#include "cluster/collective/exchange/patch.hpp"

#include <algorithm>

namespace chunkwise::internal::inline collective {

namespace {

/// Copies with one strided call for each combination of the axes' parts: a run that the box cuts
/// at the front, the whole runs, and one that it cuts at the back.
class StripedCopy {
 public:
  StripedCopy(const Patch& patch, const Box& box, std::size_t itemsize, bool into_whole,
              const Strided& whole, const Strided& packed)
      : patch_(patch),
        box_(box),
        itemsize_(itemsize),
        into_whole_(into_whole),
        whole_strides_(whole.strides),
        packed_strides_(packed.strides) {
    from_axis(0, {{whole.data, {}}, {packed.data, {}}, {}});
  }

 private:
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

  void from_axis(int axis, const Loops& outer) const {  // NOLINT(misc-no-recursion)
    if (axis == box_.shape.size()) {
      copy_strided(into_whole_ ? outer.whole : outer.packed,
                   into_whole_ ? outer.packed : outer.whole, outer.shape, itemsize_);
      return;
    }
    const Stripes& stripes = patch_.axes[static_cast<std::size_t>(axis)];
    const std::int64_t first = stripes.count_before(box_.start[axis]);
    const std::int64_t end = stripes.count_before(box_.start[axis] + box_.shape[axis]);
    const std::int64_t whole_stride = whole_strides_[axis];
    const std::int64_t packed_stride = packed_strides_[axis];
    for (std::int64_t at = first; at < end;) {
      const std::int64_t length = std::min(stripes.run - at % stripes.run, end - at);
      const std::int64_t runs = length == stripes.run ? (end - at) / length : 1;
      Loops inner = outer;
      inner.whole.data += (stripes.position_of(at) - box_.start[axis]) * whole_stride;
      inner.packed.data += (at - first) * packed_stride;
      if (runs > 1) inner.add(runs, stripes.period * whole_stride, length * packed_stride);
      inner.add(length, whole_stride, packed_stride);
      from_axis(axis + 1, inner);
      at += runs * length;
    }
  }

  const Patch& patch_;
  const Box& box_;
  std::size_t itemsize_;
  bool into_whole_;
  const Coords& whole_strides_;
  const Coords& packed_strides_;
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

std::int64_t Patch::count() const {
  std::int64_t elements = 1;
  for (const Stripes& stripes : axes) elements *= stripes.count();
  return elements;
}

void Patch::extract(const Strided& packed, const Strided& whole, const Box& box,
                    std::size_t itemsize) const {
  const StripedCopy copy(*this, box, itemsize, false, whole, packed);
}

void Patch::insert(const Strided& whole, const Strided& packed, const Box& box,
                   std::size_t itemsize) const {
  const StripedCopy copy(*this, box, itemsize, true, whole, packed);
}

}  // namespace chunkwise::internal::inline collective
