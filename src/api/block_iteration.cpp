#include "api/block_iteration.hpp"

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "array/block_grid.hpp"
#include "array/spill_array.hpp"
#include "base/fail.hpp"
#include "chunkwise/scopes.hpp"
#include "plan/structure/reshape.hpp"
#include "runtime/operands.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// The array's own blocks, or those that a copy of it would have. They are numbered chunk by chunk.
Target::Blocks blocks_of(const ArrayState& state, const Node& node) {
  const BlockArrayPtr own = state.own_blocks();
  const ArrayGeometry geometry =
      own ? own->geometry()
          : choose_geometry(node.shape(), node.dtype(), Scalar::zero(node.dtype()), {}, {});
  return {geometry.chunk_shape, geometry.block_shape};
}

void visit_in_order(const NodePtr& node, const Target::Blocks& blocks,
                    const std::function<void(const Box&, std::byte*)>& visit) {
  const StringScope strings;
  Config serial = config();
  serial.threads = 1;
  Plan plan(std::move(serial));
  plan.operands().check_each_read();
  const PlannedPtr planned = plan_requests(plan, {{node, nullptr}}).front();
  plan_in_order(plan, {planned, visiting_target(node->dtype(), blocks, visit)});
  plan.run();
}

/// The values of `node` after `change`. They wait in a temporary file, so that an exception leaves
/// the array as it was.
NodePtr changed_by(const std::function<void(const Window&, void*)>& change, const NodePtr& node,
                   const Target::Blocks& blocks) {
  const std::size_t itemsize = node->dtype().itemsize();
  const auto changed = create_spill(node->shape(), node->dtype(), blocks.block, config().temp_dir);
  OpenChunks chunks(*changed);
  Scratch scratch;
  visit_in_order(node, blocks, [&](const Box& box, std::byte* values) {
    change(window_of(box, *node), values);
    const Scratch::Frame frame(scratch);
    const MutableBytes block =
        scratch.take(static_cast<std::size_t>(byte_size(blocks.block, node->dtype())));
    fill_outside(block.data(), blocks.block, box.shape, changed->geometry().fill_value);
    copy_strided({block.data(), dense_strides(blocks.block, itemsize)},
                 {values, dense_strides(box.shape, itemsize)}, box.shape, itemsize);
    chunks.put(grid_shape(box.start, blocks.block), block, scratch);
  });
  return load(changed->commit());
}

}  // namespace

std::int64_t Array::block_count() const {
  const NodePtr node = state().node();
  return product(grid_shape(node->shape(), blocks_of(state(), *node).block));
}

Window Array::block_window(std::int64_t number) const {
  const NodePtr node = state().node();
  const Target::Blocks blocks = blocks_of(state(), *node);
  const Coords per_chunk = grid_shape(blocks.chunk, blocks.block);
  // The box of blocks that holds the wanted one narrows, axis by axis, to its chunk.
  Box box{Coords(node->rank(), 0), grid_shape(node->shape(), blocks.block)};
  if (number < 0 || number >= product(box.shape)) {
    fail<IndexError>("block {} is out of bounds for {} blocks", number, product(box.shape));
  }
  for (int axis = 0; axis < node->rank(); ++axis) {
    const std::int64_t across = product(box.shape) / box.shape[axis];
    box.start[axis] = number / across / per_chunk[axis] * per_chunk[axis];
    box.shape[axis] = std::min(per_chunk[axis], box.shape[axis] - box.start[axis]);
    number -= box.start[axis] * across;
  }
  return window_of(cell_box(position_in(box, number), blocks.block, node->shape()), *node);
}

void Array::for_each_block(const std::function<void(const Window&, const void*)>& visit) const {
  const NodePtr node = state().node();
  visit_in_order(node, blocks_of(state(), *node),
                 [&](const Box& box, std::byte* values) { visit(window_of(box, *node), values); });
}

void Array::update_blocks(const std::function<void(const Window&, void*)>& change) {
  const auto lock = state().lock_for_writing();
  const NodePtr node = state().node();
  if (node->size() == 0) return;
  const StringScope strings;
  const IndexMap selection =
      state().to_contents({IndexMap::identity(node->shape()), node}).selection;
  state().contents().update(selection, [&] {
    return reshaped(changed_by(change, node, blocks_of(state(), *node)), selection.shape);
  });
}

}  // namespace chunkwise
