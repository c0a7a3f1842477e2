#include "plan/shapes/halo.hpp"

#include <algorithm>

#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

/// Lays the grown blocks of an input side by side. Each element of this view is read once, which
/// lets the block cache foresee when it is done with a block that several margins touch.
PlannedPtr side_by_side(PlannedPtr input, const Coords& block, const Coords& margin) {
  for (int axis = 0; axis < input->rank(); ++axis) {
    if (margin[axis] == 0) continue;
    const std::int64_t extent = input->shape()[axis] - margin[axis];
    IndexList::Builder indices;
    for (std::int64_t start = 0; start < extent; start += block[axis]) {
      indices.add({start, 1, std::min(block[axis], extent - start) + margin[axis]});
    }
    input = view_along(input, axis, indices.build());
  }
  return input;
}

/// Where the inputs of `box`, a block of the result, lie in that view.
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
    inputs.push_back(
        compile_for_boxes(plan, side_by_side(input, block, loop.margin), grown, group));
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
                    loop.group_shape});
}

}  // namespace chunkwise::internal
