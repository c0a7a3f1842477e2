#include "plan/shapes/halo.hpp"

#include <algorithm>

#include "plan/restaging.hpp"
#include "plan/sweep_planning.hpp"

namespace chunkwise::internal {

namespace {

/// Where the inputs of `box`, a block of the result, lie when they are `side_by_side`.
Box read_for(const Box& box, const HaloLoop& loop) {
  Box read{loop.margin, loop.margin};
  const int added = box.shape.size() - loop.margin.size();
  for (int axis = 0; axis < loop.margin.size(); ++axis) {
    const std::int64_t block = loop.block_shape[added + axis];
    read.start[axis] = box.start[added + axis] / block * (block + loop.margin[axis]);
    read.shape[axis] += box.shape[added + axis];
  }
  return read;
}

}  // namespace

PlannedPtr plan_halo(Plan& plan, const PlannedCall& call, const HaloLoop& loop) {
  const Coords& whole = loop.block_shape;
  const Coords block = Shape(whole.end() - loop.margin.size(), whole.end());
  const Coords grown = read_for({whole, whole}, loop).shape;
  const Coords group = read_for({whole, loop.group_shape}, loop).shape;
  std::int64_t bytes = std::max(byte_size(whole, call.dtype), byte_size(grown, call.dtype));
  std::vector<Expression> inputs;
  for (const PlannedPtr& input : call.inputs) {
    const PlannedPtr cells = view(grown == block ? input : computed_once(plan, input),
                                  side_by_side(input->shape(), block, loop.margin));
    inputs.push_back(compile_for_boxes(plan, cells, grown, group));
    bytes += byte_size(grown, input->dtype());
  }
  for (const Expression& table : loop.tables) {
    inputs.push_back(table);
    bytes += byte_size(table.shape(), table.dtype());
  }
  const auto part_of = [=, count = call.inputs.size()](std::size_t input, const Box& box) {
    const Coords& shape = inputs[input].shape();
    return input < count ? read_for(box, loop) : Box{Coords(shape.size(), 0), shape};
  };
  const auto compute = [=](Worker& worker, const Box& box, const Strided& out) {
    const std::span<Strided> values = worker.take_views(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      values[i] = inputs[i].evaluate(worker, part_of(i, box));
    worker.poll();
    loop.run({worker, box, read_for(box, loop).shape, values}, out);
  };
  const auto foresee = [=](const Box& box, const Foresight& tell) {
    for (std::size_t i = 0; i < inputs.size(); ++i) tell(inputs[i], part_of(i, box));
  };
  return on_demand(call.shape, call.dtype,
                   {loop.name, whole, inputs, 2 * bytes + loop.scratch_bytes, compute, foresee,
                    loop.group_shape, loop.is_costly});
}

Coords cell_for_margin(const Coords& block, const Coords& margin, const Coords& shape,
                       std::size_t itemsize, std::int64_t budget) {
  constexpr double kFairGrowth = 1.5;
  const std::int64_t most_elements = std::min(budget / 64, 8 * kMiB) / itemsize;
  const auto most = static_cast<double>(most_elements);
  Coords cell = block;
  const auto grown_size = [&](const Coords& box) {
    double size = 1;
    for (int axis = 0; axis < box.size(); ++axis)
      size *= static_cast<double>(box[axis] + margin[axis]);
    return size;
  };
  while (grown_size(cell) > kFairGrowth * static_cast<double>(product(cell))) {
    // The axis along which the margin is the largest share grows first.
    std::optional<int> widest;
    for (int axis = 0; axis < cell.size(); ++axis) {
      if (margin[axis] == 0 || cell[axis] >= shape[axis]) continue;
      if (!widest || margin[axis] * cell[*widest] >= margin[*widest] * cell[axis]) widest = axis;
    }
    if (!widest) break;
    Coords larger = cell;
    larger[*widest] = std::min(2 * cell[*widest], shape[*widest]);
    if (grown_size(larger) > most) break;
    cell = larger;
  }
  return cell;
}

Region whole_cells(const Region& needed, const Coords& cell, const Coords& shape) {
  Region cells = needed;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t first = needed[axis].start / cell[axis] * cell[axis];
    const std::int64_t last = needed[axis].last() / cell[axis] * cell[axis];
    cells[axis] = {first, 1, last - first + std::min(cell[axis], shape[axis] - last)};
  }
  return cells;
}

IndexMap side_by_side(const Coords& shape, const Coords& cell, const Coords& margin) {
  IndexMap map = IndexMap::identity(shape);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (margin[axis] == 0) continue;
    const std::int64_t extent = shape[axis] - margin[axis];
    IndexList::Builder indices;
    for (std::int64_t start = 0; start < extent; start += cell[axis]) {
      indices.add({start, 1, std::min(cell[axis], extent - start) + margin[axis]});
    }
    map = map.then(IndexMap::along(map.shape, axis, indices.build()));
  }
  return map;
}

PlannedPtr computed_once(Plan& plan, const PlannedPtr& input) {
  const Expression values(formula_of(input), 0);
  // Each level of a chain holds a block and a part of the stack, however small the arrays.
  constexpr int kDeepestChain = 32;
  std::int64_t bytes = 0;
  int count = 0;
  for (const Input* under : inputs_under(std::array{&values})) {
    if (!under->is_costly()) continue;
    bytes += byte_size(under->shape(), under->dtype());
    ++count;
  }
  if (bytes <= plan.budget() / 4 && count < kDeepestChain) return input;
  // A view, such as the margin around an array, would repeat parts of the costly blocks.
  PlannedPtr whole = input;
  IndexMap map = IndexMap::identity(input->shape());
  for (; whole->as<View>() != nullptr; whole = whole->inputs().front()) {
    map = whole->as<View>()->map.then(map);
  }
  const Region region = map.hull();
  return view(materialize(plan, view(whole, IndexMap::of_region(region))), map.relative_to(region));
}

}  // namespace chunkwise::internal
