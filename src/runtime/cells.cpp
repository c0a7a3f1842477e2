#include "runtime/cells.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "array/layout_choice.hpp"

namespace chunkwise::internal {

namespace {

/// An index list with more runs than this is taken to hop about.
constexpr std::size_t kFewRuns = 32;

/// The part of `outer` that is its cell number `number`. Empty if that lies beyond its edge.
Box part_of(const Box& outer, std::int64_t number, const Coords& grid, const Coords& cell) {
  Box part = cell_box(unravel(number, grid), cell, outer.shape);
  for (int axis = 0; axis < grid.size(); ++axis) part.start[axis] += outer.start[axis];
  return part;
}

/// Whether most runs are ranges that fill a block, as the overlapping ones of long windows do.
bool are_long_ranges(const IndexList& indices, std::int64_t extent) {
  constexpr std::int64_t kLong = 16;
  const auto is_range = [](const Run& run) { return run.step == 0 || run.step == 1; };
  return indices.size() / std::ssize(indices.runs()) >= std::max(extent, kLong) &&
         std::ranges::all_of(indices.runs(), is_range) &&
         std::ranges::is_sorted(indices.runs(), {}, &Run::start);
}

/// Whether the indices pass through blocks of `extent` about once: as the rows of a mask do, or as
/// those of blocks with halos, which step back a little, and may wrap around at both ends.
bool advances(const IndexList& indices, std::int64_t extent) {
  constexpr std::int64_t kNearBlocks = 4;
  constexpr int kWraps = 2;
  std::int64_t furthest = 0;
  int wraps = 0;
  for (const Run& run : indices.runs()) {
    const auto [low, high] = std::minmax({run.start, run.last()});
    if (run.step < 0 && high - low >= kNearBlocks * extent) return false;
    if (furthest - low >= kNearBlocks * extent) {
      if (++wraps > kWraps) return false;
      furthest = high;
    }
    furthest = std::max(furthest, high);
  }
  return true;
}

}  // namespace

Traversal::Traversal(const Coords& shape, const Tiling& tiling, std::vector<int> group_order)
    : shape_(shape), group_order_(std::move(group_order)) {
  tiling_.group = clipped(tiling.group, shape);
  tiling_.chunk = clipped(tiling.chunk, tiling_.group);
  tiling_.cell = clipped(tiling.cell, tiling_.chunk);
  if (group_order_.empty()) {
    group_order_.resize(shape.size());
    std::iota(group_order_.begin(), group_order_.end(), 0);
  }
  for (const int axis : group_order_) {
    ordered_groups_.push_back(ceil_div(shape[axis], tiling_.group[axis]));
  }
  chunks_in_group_ = grid_shape(tiling_.group, tiling_.chunk);
  cells_in_chunk_ = grid_shape(tiling_.chunk, tiling_.cell);
  groups_ = product(ordered_groups_);
  cells_per_chunk_ = product(cells_in_chunk_);
  cells_per_group_ = checked_multiply(cells_per_chunk_, product(chunks_in_group_));
}

Box Traversal::group(std::int64_t number) const {
  const Coords ordered = unravel(number, ordered_groups_);
  Coords position = ordered;
  for (int i = 0; i < ordered.size(); ++i) position[group_order_[i]] = ordered[i];
  return cell_box(position, tiling_.group, shape_);
}

std::optional<Box> Traversal::cell(std::int64_t number) const {
  const Box chunk =
      part_of(group(number / cells_per_group_), number % cells_per_group_ / cells_per_chunk_,
              chunks_in_group_, tiling_.chunk);
  Box box = part_of(chunk, number % cells_per_chunk_, cells_in_chunk_, tiling_.cell);
  if (product(box.shape) == 0) return {};
  return box;
}

std::int64_t cell_elements(const Formula& formula) {
  std::size_t widest = 1;
  for (const Access& access : formula.accesses) {
    widest = std::max(widest, access.dtype().itemsize());
  }
  for (const Output& output : formula.program.outputs) {
    if (output.action != Output::Action::Store) continue;
    widest = std::max(widest, formula.program.instructions[output.values[0]].dtype.itemsize());
  }
  // Strings never stay in registers.
  for (const Instruction& instruction : formula.program.instructions) {
    if (instruction.dtype.is_text()) widest = std::max(widest, instruction.dtype.itemsize());
  }
  return std::max<std::int64_t>(default_block_bytes() / static_cast<std::int64_t>(widest), 1);
}

Coords slab_of(const Coords& shape, std::int64_t elements) {
  Coords slab(shape.size(), 1);
  for (int axis = shape.size() - 1; axis >= 0 && elements > 1; --axis) {
    slab[axis] = std::min(shape[axis], elements);
    elements /= slab[axis];
  }
  return slab;
}

Coords clipped(Coords box, const Coords& shape) {
  for (int axis = 0; axis < box.size(); ++axis) {
    box[axis] = std::clamp<std::int64_t>(box[axis], 1, std::max<std::int64_t>(shape[axis], 1));
  }
  return box;
}

void widen(Region& region, const Region& more) {
  region.resize(more.size());
  std::ranges::transform(region, more, region.begin(), hull);
}

std::int64_t blocks_spanned(const Access& access, int source) {
  const Run hull = access.map.axes[source].indices.hull();
  const std::int64_t extent = access.input->grid().block_shape[source];
  return std::min(hull.count, hull.last() / extent - hull.start / extent + 1);
}

std::int64_t grain_along(const Access& access, int source) {
  const auto& [axis, indices] = access.map.axes[source];
  const std::int64_t extent = access.input->grid().block_shape[source];
  const std::int64_t length = access.map.shape[axis];
  const std::int64_t blocks = blocks_spanned(access, source);
  if (blocks == 1) return length;
  if (indices.is_one_run()) {
    return std::min(length, ceil_div(extent, std::abs(indices.runs().front().step)));
  }
  if ((indices.runs().size() <= kFewRuns || are_long_ranges(indices, extent)) &&
      access.map.followers(axis) == 1) {
    return std::min(length, extent);
  }
  return advances(indices, extent) ? ceil_div(length, blocks) : 0;
}

Coords grain_of(const Access& access) {
  Coords grain(access.map.shape.size(), 0);
  if (!access.has_blocks()) return grain;
  for (int source = 0; source < access.input->shape().size(); ++source) {
    const int axis = access.map.axes[source].follows;
    if (axis == AxisMap::kFixed) continue;
    const std::int64_t own = grain_along(access, source);
    if (own != 0 && (grain[axis] == 0 || own < grain[axis])) grain[axis] = own;
  }
  return grain;
}

double spanned_bytes(const Access& access) {
  const Input& input = *access.input;
  if (input.is_plain()) {
    return static_cast<double>(byte_size(region_shape(access.map.hull()), input.dtype()));
  }
  auto bytes = static_cast<double>(input.block_bytes());
  for (int source = 0; source < input.shape().size(); ++source) {
    bytes *= static_cast<double>(blocks_spanned(access, source));
  }
  return bytes;
}

}  // namespace chunkwise::internal
