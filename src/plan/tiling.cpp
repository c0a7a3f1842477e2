#include "plan/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <unordered_map>

#include "array/layout_choice.hpp"

namespace chunkwise::internal {

namespace {

/// Multiplies extents of `cell` by whole numbers, from the last axis, by `factor` in all.
template <class MayGrow>
void grow(Coords& cell, const Coords& shape, std::int64_t factor, MayGrow may_grow) {
  for (int axis = cell.size() - 1; axis >= 0 && factor > 1; --axis) {
    if (!may_grow(axis)) continue;
    const std::int64_t times = std::min(factor, ceil_div(shape[axis], cell[axis]));
    cell[axis] = std::min(cell[axis] * times, shape[axis]);
    factor /= times;
  }
}

/// The axes along which a plain input is dense, which cells should cross in whole cache lines.
void mark_dense_axes(const Access& access, std::vector<bool>& marked) {
  const Source* source = access.input ? access.input->source() : nullptr;
  if (source == nullptr || source->memory() == nullptr) return;
  const auto itemsize = static_cast<std::int64_t>(source->dtype().itemsize());
  for (int axis = 0; axis < source->shape().size(); ++axis) {
    const int follows = access.map.axes[axis].follows;
    if (follows != AxisMap::kFixed && std::abs(source->memory()->strides[axis]) == itemsize) {
      marked[follows] = true;
    }
  }
}

/// Whether the input is small and broadcast, as weights are. Its one block would else tie all cells
/// along its axis to one worker.
bool stays_in_the_cache(const Access& access) {
  constexpr double kBroadcast = 64;
  if (!access.has_blocks()) return false;
  const double bytes = spanned_bytes(access);
  return bytes <= kMiB && kBroadcast * bytes <= static_cast<double>(product(access.map.shape));
}

/// How many boxes of `grain` a `box` meets on average. Axes without a grain do not count.
double pieces_of(const Coords& box, const Coords& grain) {
  double pieces = 1;
  for (int axis = 0; axis < box.size(); ++axis) {
    if (box[axis] == 0 || grain[axis] == 0) continue;
    pieces *= static_cast<double>(box[axis] + grain[axis] - std::gcd(box[axis], grain[axis])) /
              static_cast<double>(grain[axis]);
  }
  return pieces;
}

/// The accesses that have blocks. First comes the one that reads most, of those the best sized, and
/// of those the one whose blocks are put together from the fewest pieces of the others'.
std::vector<const Access*> by_importance(std::span<const Formula* const> formulas) {
  struct Rank {
    std::int64_t unread;
    std::int64_t misfit;
    double pieces;
    std::size_t number;
    const Access* access;

    auto operator<=>(const Rank&) const = default;
  };
  std::vector<Rank> ranked;
  std::vector<Coords> grains;
  for (const Formula* formula : formulas) {
    const auto elements = static_cast<double>(cell_elements(*formula));
    for (const Access& access : formula->accesses) {
      if (!access.has_blocks()) continue;
      std::int64_t distinct = 1;
      for (int axis = 0; axis < formula->shape.size(); ++axis) {
        if (access.map.followers(axis) != 0) distinct *= formula->shape[axis];
      }
      const auto ratio = static_cast<double>(product(access.input->grid().block_shape)) / elements;
      ranked.push_back(
          {-distinct, std::lround(std::abs(std::log2(ratio))), 0, ranked.size(), &access});
      const Coords grain = grain_of(access);
      if (std::ranges::count(grains, grain) == 0) grains.push_back(grain);
    }
  }
  // Of two, each cuts the other alike.
  for (std::size_t i = 0; grains.size() > 2 && i < ranked.size(); ++i) {
    const Coords own = grain_of(*ranked[i].access);
    for (const Coords& other : grains) ranked[i].pieces += pieces_of(own, other);
  }
  std::ranges::sort(ranked);
  std::vector<const Access*> accesses;
  accesses.reserve(ranked.size());
  for (const Rank& rank : ranked) accesses.push_back(rank.access);
  return accesses;
}

}  // namespace

Tiling follow_inputs(std::span<const Formula* const> formulas, const std::vector<bool>& deep_axes) {
  constexpr std::int64_t kDepth = 16;
  const Coords shape = clipped(formulas.front()->shape, formulas.front()->shape);
  const std::vector<const Access*> accesses = by_importance(formulas);
  std::int64_t elements = default_block_bytes();
  std::vector<bool> deep = deep_axes;
  deep.resize(shape.size());
  for (const Formula* formula : formulas) {
    elements = std::min(elements, cell_elements(*formula));
    for (const Access& access : formula->accesses) mark_dense_axes(access, deep);
  }

  Coords bound(shape.size(), 0);
  for (const Access* access : accesses) {
    const Coords grain = grain_of(*access);
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (bound[axis] == 0) bound[axis] = grain[axis];
    }
  }
  Coords cell = clipped(bound, shape);
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (deep[axis] && bound[axis] == 0 && product(cell) * kDepth <= elements) {
      cell[axis] = std::min(kDepth, shape[axis]);
    }
  }
  grow(cell, shape, elements / product(cell), [&](int axis) { return bound[axis] == 0; });
  if (!accesses.empty()) {
    // Tiny blocks are taken several at a time. A thin slice of large ones is work enough as it is.
    const std::int64_t block = product(accesses.front()->input->grid().block_shape);
    grow(cell, shape, elements / std::max(block, product(cell)), [](int) { return true; });
  }

  Tiling tiling = follow_output(formulas, cell, cell);
  tiling.chunk = tiling.group;
  if (product(cell) > 2 * elements) tiling.cell = slab_of(cell, elements);
  return tiling;
}

Tiling follow_output(std::span<const Formula* const> formulas, const Coords& chunk,
                     const Coords& cell) {
  Tiling tiling{chunk, chunk, cell};
  for (const Formula* formula : formulas) {
    for (const Access& access : formula->accesses) {
      if (stays_in_the_cache(access)) continue;
      Coords grain = grain_of(access);
      for (int source = 0; access.has_blocks() && source < access.input->shape().size(); ++source) {
        const int axis = access.map.axes[source].follows;
        if (axis == AxisMap::kFixed) continue;
        grain[axis] = std::min(grain[axis] * access.input->siblings(source), formula->shape[axis]);
      }
      for (int axis = 0; axis < grain.size(); ++axis) {
        tiling.group[axis] = std::max(tiling.group[axis], round_up(grain[axis], chunk[axis]));
      }
    }
  }
  return tiling;
}

Coords chunk_for_reuse(const Formula& formula, const Coords& usual, const Coords& cell) {
  const Coords& shape = formula.shape;
  Coords chunk = cell;
  for (const Access& access : formula.accesses) {
    if (!access.has_blocks() || 2 * spanned_bytes(access) < static_cast<double>(product(shape))) {
      continue;
    }
    for (int source = 0; source < access.input->shape().size(); ++source) {
      const int axis = access.map.axes[source].follows;
      if (axis == AxisMap::kFixed) continue;
      const std::int64_t grain = grain_along(access, source);
      const std::int64_t reach = round_up(grain, cell[axis]);
      // Otherwise most blocks would reach into the next chunk, and wait for it.
      const bool is_whole = grain == 0 || (reach != grain && grain > cell[axis]);
      chunk[axis] = std::max(chunk[axis], is_whole ? round_up(shape[axis], cell[axis]) : reach);
    }
  }
  return std::ranges::equal(clipped(chunk, shape), usual, std::less_equal()) ? usual : chunk;
}

std::vector<int> order_for_reuse(std::span<const Formula* const> formulas,
                                 std::int64_t large_bytes) {
  const int rank = formulas.front()->shape.size();
  std::vector<double> repeated_bytes(rank);
  for (const Formula* formula : formulas) {
    for (const Access& access : formula->accesses) {
      if (!access.has_blocks()) continue;
      const double bytes = spanned_bytes(access);
      for (int axis = 0; axis < rank && bytes > static_cast<double>(large_bytes); ++axis) {
        if (access.map.followers(axis) == 0) repeated_bytes[axis] += bytes;
      }
    }
  }
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int axis) { return repeated_bytes[axis]; });
  return order;
}

std::int64_t working_bytes(const Access& access, const Tiling& tiling) {
  if (!access.has_blocks()) return 0;
  const Coords grain = grain_of(access);
  const auto first_beyond = [&](const Coords& box) {
    int axis = 0;
    while (axis < grain.size() && grain[axis] <= box[axis]) ++axis;
    return axis;
  };
  // A block that reaches beyond a box waits while the boxes along all later axes are visited.
  const bool spans_chunks = first_beyond(tiling.chunk) < grain.size();
  const Coords& inner = spans_chunks ? tiling.chunk : tiling.cell;
  const Coords& outer = spans_chunks ? tiling.group : tiling.chunk;
  const int first = first_beyond(inner);

  std::int64_t blocks = 1;
  for (int source = 0; source < access.input->shape().size(); ++source) {
    const auto& [axis, indices] = access.map.axes[source];
    if (axis == AxisMap::kFixed) continue;
    const std::int64_t extent = access.input->grid().block_shape[source];
    const std::int64_t length = grain_along(access, source);
    if (length == 0) {
      // Slices in no order come back to any block, unless each has blocks of its own. Then
      // those of one cell must all stay, with room to spare, for the cells beside it.
      const std::int64_t spanned = blocks_spanned(access, source);
      const bool come_once = extent == 1 && indices.size() <= spanned;
      blocks *= come_once ? std::min(2 * tiling.cell[axis], spanned) : spanned;
      continue;
    }
    const std::int64_t cell = tiling.cell[axis];
    const Run& run = indices.runs().front();
    const bool lines_up =
        indices.is_one_run() && run.count_in_first_cell(extent) == length &&
        (run.step == 0 || extent % run.step == 0 || length == 1) &&
        (length % cell == 0 || cell % length == 0 || length == tiling.chunk[axis]);
    // Blocks that lie within one cell pass through one after another.
    const std::int64_t live = first == grain.size() ? 1 : (axis > first ? outer : inner)[axis];
    blocks *= std::min(ceil_div(live, length) + (lines_up ? 0 : 1), blocks_spanned(access, source));
  }
  return blocks * access.input->block_bytes();
}

std::int64_t cache_bytes(std::span<const Formula* const> formulas, const Tiling& tiling) {
  std::unordered_map<const Input*, std::int64_t> most;
  for (const Formula* formula : formulas) {
    for (const Access& access : formula->accesses) {
      std::int64_t& bytes = most[access.input.get()];
      bytes = std::max(bytes, working_bytes(access, tiling));
    }
  }
  std::int64_t sum = 0;
  for (const auto& [input, bytes] : most) sum += bytes;
  return sum;
}

}  // namespace chunkwise::internal
