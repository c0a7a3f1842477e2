#include "plan/restaging.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "array/layout_choice.hpp"
#include "plan/sweep_planning.hpp"
#include "runtime/sweep.hpp"

namespace chunkwise::internal {

namespace {

/// Less than this is never worth a pass, whatever the budget.
constexpr std::int64_t kSmallWorkingSet = 2 * kMiB;

double bytes_of_hull(const Coords& a, const Coords& b, DType dtype) {
  auto bytes = static_cast<double>(dtype.itemsize());
  for (int axis = 0; axis < a.size(); ++axis)
    bytes *= static_cast<double>(std::max(a[axis], b[axis]));
  return bytes;
}

/// A block shape such that neither cutting `from` into it nor joining it into `to` needs much
/// memory.
Coords block_between(const Coords& from, const Coords& to, const Coords& shape, DType dtype,
                     std::int64_t limit) {
  const std::int64_t wanted = default_block_bytes() / 2;
  const auto cost = [&](const Coords& block) {
    return std::max(bytes_of_hull(block, from, dtype), bytes_of_hull(block, to, dtype));
  };
  Coords block = from;
  for (int axis = 0; axis < block.size(); ++axis) block[axis] = std::min(from[axis], to[axis]);
  if (byte_size(block, dtype) > 4 * wanted) {
    return compact_box(block, 2 * wanted / static_cast<std::int64_t>(dtype.itemsize()));
  }
  const double affordable = std::max(static_cast<double>(limit), cost(block));
  while (byte_size(block, dtype) < wanted) {
    std::optional<Coords> best;
    for (int axis = block.size() - 1; axis >= 0; --axis) {
      if (block[axis] >= shape[axis]) continue;
      Coords grown = block;
      grown[axis] = std::min(2 * block[axis], block[axis] < from[axis] ? from[axis] : shape[axis]);
      if (!best || std::pair(cost(grown), bytes_of_hull(grown, from, dtype)) <
                       std::pair(cost(*best), bytes_of_hull(*best, from, dtype))) {
        best = grown;
      }
    }
    if (!best || (cost(*best) > affordable && byte_size(block, dtype) >= 4 * kKiB)) break;
    block = *best;
  }
  return block;
}

/// The indices of `range`, cut where they pass from one block to the next.
std::vector<Run> cut_at_blocks(Run range, std::int64_t extent) {
  std::vector<Run> parts;
  while (range.count > 0) {
    parts.push_back(range.part(0, range.count_in_first_cell(extent)));
    range = range.part(parts.back().count, range.count - parts.back().count);
  }
  return parts;
}

/// The box of the input's `region` from which `access` takes a cell, roughly.
Coords box_for_cell(const Access& access, const Region& region, const Coords& cell) {
  Coords box(static_cast<int>(region.size()), 1);
  for (int source = 0; source < box.size(); ++source) {
    const auto& [axis, indices] = access.map.axes[source];
    if (axis == AxisMap::kFixed) continue;
    const std::int64_t start = std::max<std::int64_t>(indices.size() - cell[axis], 0) / 2;
    const Run taken = indices.select(Run{start, 1, std::min(cell[axis], indices.size())}).hull();
    box[source] = (taken.last() - taken.start) / region[source].step + 1;
  }
  return box;
}

/// `wanted` gives the boxes of the input's `region` that its reader would like.
template <class Wanted>
void restage(Plan& plan, std::span<Formula* const> formulas, const InputPtr input, Wanted wanted) {
  const int rank = input->shape().size();
  std::vector<Access*> accesses;
  Region region(rank);
  for (Formula* formula : formulas) {
    for (Access& access : formula->accesses) {
      if (access.input != input) continue;
      accesses.push_back(&access);
      widen(region, access.map.hull());
    }
  }
  IndexMap copied = IndexMap::of_region(region);
  IndexMap back = IndexMap::identity(copied.shape);
  const Coords from = grain_of({input, copied});
  const Coords block =
      block_between(from, wanted(region), copied.shape, input->dtype(), plan.budget() / 4);

  // Each old block is padded to a whole number of new ones, so that only one is needed at a time.
  Coords group = block;
  for (int axis = 0; axis < rank; ++axis) {
    if (from[axis] <= block[axis]) continue;
    group[axis] = round_up(from[axis], block[axis]);
    IndexList::Builder padded;
    IndexList::Builder places;
    const std::vector<Run> parts = cut_at_blocks(region[axis], input->grid().block_shape[axis]);
    std::int64_t start = 0;
    for (const Run& part : parts) {
      padded.add(part);
      places.add({start, 1, part.count});
      if (&part != &parts.back()) padded.add({part.last(), 0, group[axis] - part.count});
      start += group[axis];
    }
    copied.axes[axis].indices = padded.build();
    copied.shape[axis] = copied.axes[axis].indices.size();
    back.axes[axis].indices = places.build();
  }

  const TemporaryPtr copy = plan.temporary(copied.shape, input->dtype(), block, "rechunked values");
  Coords kin = group;
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t old_block = from[axis] > block[axis] ? group[axis] : from[axis];
    kin[axis] = std::max(round_up(old_block * input->siblings(axis), group[axis]), group[axis]);
  }
  auto pass = std::make_unique<Sweep>(copied.shape, Tiling{kin, group, block});
  Coords held = block;
  for (int axis = 0; axis < rank; ++axis) held[axis] = ceil_div(block[axis], from[axis]);
  pass->add(StoreSpec{formula_of(view(leaf(input), copied)), {copy}},
            product(held) * input->block_bytes());
  plan.add(std::move(pass));
  for (Access* access : accesses) *access = {copy, back.then(access->map.relative_to(region))};
}

/// The axis of the input whose slices `access` takes in no order and few of them twice, if copying
/// them costs less than decoding their blocks again for cell after cell.
std::optional<int> axis_to_copy(const Access& access, const Coords& cell, std::int64_t budget) {
  // Writing and reading one block takes as long as decoding this many bytes.
  constexpr double kBlockCost = 32 * kKiB;
  const double bytes = spanned_bytes(access);
  const double uncached =
      1 - static_cast<double>(std::max(budget * 3 / 4, kSmallWorkingSet)) / bytes;
  for (int source = 0; uncached > 0 && source < access.input->shape().size(); ++source) {
    const auto& [axis, indices] = access.map.axes[source];
    if (axis == AxisMap::kFixed || access.map.followers(axis) != 1 ||
        indices.size() > 2 * indices.hull().count || grain_along(access, source) != 0) {
      continue;
    }
    const std::int64_t blocks = blocks_spanned(access, source);
    const double slice =
        bytes / static_cast<double>(blocks * access.input->grid().block_shape[source]);
    const double again = uncached * bytes / static_cast<double>(std::max(blocks, cell[axis]));
    if (indices.size() > 2 * std::max(blocks, cell[axis]) && again > kBlockCost + 4 * slice) {
      return source;
    }
  }
  return {};
}

/// Copies the slices that `access` picks along the input's axis `source`, in the input's order and
/// each into blocks of its own. From those they can be read in any order.
void restage_slices(Plan& plan, Access& access, int source, const Tiling& tiling) {
  const int axis = access.map.axes[source].follows;
  std::vector<std::int64_t> picks;
  for (const Run& run : access.map.axes[source].indices.runs()) {
    for (std::int64_t i = 0; i < run.count; ++i) picks.push_back(run.at(i));
  }
  std::vector<std::int64_t> distinct = picks;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  IndexList::Builder in_order;
  for (const std::int64_t index : distinct) in_order.add(index);
  IndexList::Builder places;
  for (const std::int64_t index : picks) {
    places.add(std::ranges::lower_bound(distinct, index) - distinct.begin());
  }

  IndexMap copied = access.map;
  for (int other = 0; other < copied.shape.size(); ++other) {
    if (copied.followers(other) == 0) copied.shape[other] = 1;
  }
  IndexMap back = IndexMap::broadcast(copied.shape, access.map.shape);
  back.axes[axis] = {axis, places.build()};
  copied.axes[source].indices = in_order.build();
  copied.shape[axis] = std::ssize(distinct);
  Coords slice = clipped(tiling.chunk, copied.shape);
  slice[axis] = 1;
  // A cell holds a block for each of its slices.
  const std::int64_t bytes =
      std::min(default_block_bytes(), plan.budget() / 16 / tiling.cell[axis]);
  const Coords block = slab_of(slice, bytes / byte_size({}, access.dtype()));
  access = {*materialize(plan, view(leaf(access.input), copied), block)->as<InputPtr>(), back};
}

/// Blocks that have siblings are computed from blocks that wait for those, in the same cache. If
/// the two did not fit, each block would be computed again for each chunk that it reaches into.
std::int64_t bytes_to_fit(std::span<Formula* const> formulas, const Tiling& tiling) {
  std::int64_t sources = 0;
  for (const Formula* formula : formulas) {
    for (const Access& access : formula->accesses) {
      for (int axis = 0; access.has_blocks() && axis < access.input->shape().size(); ++axis) {
        if (access.input->siblings(axis) > 1)
          sources = std::max(sources, working_bytes(access, tiling));
      }
    }
  }
  return cache_bytes(formulas, tiling) + sources;
}

Formula restaged(Plan& plan, const PlannedPtr& node, const Tiling& tiling) {
  Formula formula = formula_of(node);
  const std::array formulas{&formula};
  // The order of visits is not certain, so no block may be costly to hold or to decode twice.
  restage_large_blocks(plan, formulas, plan.budget() / 16);
  restage_to_fit(plan, formulas, tiling);
  return formula;
}

Expression compiled(const Plan& plan, const Formula& formula, const Tiling& tiling) {
  return {formula, std::min(cache_bytes(std::array{&formula}, tiling), plan.budget() / 2)};
}

}  // namespace

bool restage_to_fit(Plan& plan, std::span<Formula* const> formulas, const Tiling& tiling) {
  std::unordered_set<const Input*> settled;
  bool changed = false;
  for (Formula* formula : formulas) {
    for (Access& access : formula->accesses) {
      if (!access.has_blocks()) continue;
      if (const std::optional<int> source = axis_to_copy(access, tiling.cell, plan.budget())) {
        restage_slices(plan, access, *source, tiling);
        settled.insert(access.input.get());
        changed = true;
      }
    }
  }
  while (bytes_to_fit(formulas, tiling) > plan.budget() / 2) {
    const std::int64_t total = cache_bytes(formulas, tiling);
    const Access* worst = nullptr;
    std::int64_t most = kSmallWorkingSet;
    for (const Formula* formula : formulas) {
      for (const Access& access : formula->accesses) {
        const std::int64_t bytes = working_bytes(access, tiling);
        if (bytes <= most || settled.contains(access.input.get())) continue;
        // One block has to be decoded whole in any case. A copy helps only if others come on top.
        if (bytes == access.input->block_bytes() && total - bytes <= plan.budget() / 4) continue;
        worst = &access;
        most = bytes;
      }
    }
    if (worst == nullptr) break;
    // Indices that hop about along every axis would hop about in a copy as well.
    const Coords wanted = box_for_cell(*worst, worst->map.hull(), tiling.cell);
    if (byte_size(wanted, worst->dtype()) <= most / 2) {
      restage(plan, formulas, worst->input,
              [&](const Region& region) { return box_for_cell(*worst, region, tiling.cell); });
      changed = true;
    }
    settled.insert(worst->input.get());
  }
  return changed;
}

bool restage_large_blocks(Plan& plan, std::span<Formula* const> formulas, std::int64_t bytes) {
  bool changed = false;
  for (const Formula* formula : formulas) {
    for (const Access& access : formula->accesses) {
      if (!access.has_blocks() ||
          access.input->block_bytes() <= std::max(bytes, kSmallWorkingSet)) {
        continue;
      }
      restage(plan, formulas, access.input, [&](const Region& region) {
        const auto itemsize = static_cast<std::int64_t>(access.dtype().itemsize());
        return compact_box(region_shape(region), default_block_bytes() / itemsize);
      });
      changed = true;
    }
  }
  return changed;
}

Coords natural_box(const Plan& plan, const PlannedPtr& node) {
  const Formula formula = formula_of(node);
  const Coords box = follow_inputs(std::array{&formula}).chunk;
  if (byte_size(box, node->dtype()) <= std::max(plan.budget() / 16, kSmallWorkingSet)) return box;
  return compact_box(node->shape(), cell_elements(formula));
}

Expression compile_for_boxes(Plan& plan, const PlannedPtr& node, const Coords& box,
                             const std::optional<Coords>& group) {
  const Tiling tiling{node->shape(), group.value_or(box), box};
  return compiled(plan, restaged(plan, node, tiling), tiling);
}

Expression compile_for_groups(Plan& plan, const PlannedPtr& node, const Coords& box,
                              Coords& group) {
  // The copy is made as for boxes in C order, since not every reader can visit groups.
  const Formula formula = restaged(plan, node, {node->shape(), box, box});
  const Coords own = follow_output(std::array{&formula}, box, box).group;
  std::ranges::transform(group, own, group.begin(), std::ranges::max);
  return compiled(plan, formula, {own, own, box});
}

std::vector<Expression> compile_each(Plan& plan, std::span<const PlannedPtr> nodes,
                                     const Coords& box) {
  std::vector<Expression> all;
  all.reserve(nodes.size());
  for (const PlannedPtr& node : nodes) {
    if (node->size() != 0) all.push_back(compile_for_boxes(plan, node, box));
  }
  return all;
}

Expression compile(Plan& plan, const PlannedPtr& node, Coords* box) {
  const Coords natural = natural_box(plan, node);
  if (box != nullptr) *box = natural;
  return compile_for_boxes(plan, node, natural);
}

}  // namespace chunkwise::internal
