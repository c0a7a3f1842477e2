#include "ops/user/block_map.hpp"

#include <algorithm>
#include <cstring>

#include "plan/recipe.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

using MappingPtr = std::shared_ptr<const BlockMapping>;

Coords grown(Coords shape, const Coords& halo) {
  for (int axis = 0; axis < shape.size(); ++axis) shape[axis] += 2 * halo[axis];
  return shape;
}

/// Lays the grown blocks of a padded array side by side. Each element of this view is read once,
/// which lets the block cache foresee when it is done with a block that several halos touch.
NodePtr side_by_side(NodePtr padded, const BlockMapping& mapping) {
  for (int axis = 0; axis < padded->rank(); ++axis) {
    const std::int64_t both_halos = 2 * mapping.halo[axis];
    if (both_halos == 0) continue;
    const std::int64_t extent = padded->shape()[axis] - both_halos;
    const std::int64_t block = mapping.block_shape[axis];
    IndexList::Builder indices;
    for (std::int64_t start = 0; start < extent; start += block) {
      indices.add({start, 1, std::min(block, extent - start) + both_halos});
    }
    padded = view(padded, IndexMap::along(padded->shape(), axis, indices.build()));
  }
  return padded;
}

class MappedInput final : public ComputedInput {
 public:
  MappedInput(const Node& node, MappingPtr mapping, const Coords& origin, Plan& plan)
      : ComputedInput(node.shape(), node.dtype(), mapping->block_shape),
        mapping_(std::move(mapping)),
        origin_(origin),
        grown_block_(grown(mapping_->block_shape, mapping_->halo)),
        own_bytes_(byte_size(grown_block_, dtype())) {
    for (const NodePtr& padded : node.inputs()) {
      operands_.push_back(compile_for_boxes(plan, side_by_side(padded, *mapping_), grown_block_));
      operand_types_.push_back(padded->dtype());
      own_bytes_ += byte_size(grown_block_, padded->dtype());
    }
  }

  [[nodiscard]] std::span<const Expression> expressions() const override { return operands_; }
  /// The function is taken to need as much again as its blocks.
  [[nodiscard]] std::int64_t fill_bytes() const override {
    return ComputedInput::fill_bytes() + 2 * own_bytes_;
  }
  [[nodiscard]] std::string description() const override { return "a block function"; }

 private:
  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    const Worker::Frame frame(worker);
    Box read{box.start, grown(box.shape, mapping_->halo)};
    Coords start = box.start;
    for (int axis = 0; axis < start.size(); ++axis) {
      read.start[axis] = box.start[axis] / mapping_->block_shape[axis] * grown_block_[axis];
      start[axis] += origin_[axis] - mapping_->halo[axis];
    }
    const std::int64_t size = product(read.shape);
    const auto inputs = worker.scratch().take_array<Block>(operands_.size());
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      const Strided values = worker.take(read.shape, operand_types_[i]);
      operands_[i].evaluate(worker, read, values);
      inputs[i] = {values.data, operand_types_[i], size};
    }

    const bool in_place = read.shape == box.shape && box.shape == mapping_->block_shape;
    const Strided result = in_place ? out : worker.take(read.shape, dtype());
    std::memset(result.data, 0, static_cast<std::size_t>(size) * dtype().itemsize());
    worker.poll();
    mapping_->function({result.data, dtype(), size}, inputs,
                       {start.to_shape(), read.shape.to_shape(), result.strides.to_shape(),
                        mapping_->shape.to_shape()});
    if (!in_place) copy_strided(out, result.at(mapping_->halo), box.shape, dtype().itemsize());
  }

  MappingPtr mapping_;
  Coords origin_;
  Coords grown_block_;
  std::int64_t own_bytes_;
  std::vector<Expression> operands_;
  std::vector<DType> operand_types_;
};

class BlockMap final : public Algorithm {
 public:
  BlockMap(MappingPtr mapping, const Coords& origin)
      : mapping_(std::move(mapping)), origin_(origin) {}

  /// To whole blocks, so that the function sees the same ones however its result is sliced.
  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Region produced = needed;
    Region read = needed;
    Coords origin = origin_;
    for (int axis = 0; axis < node.rank(); ++axis) {
      const std::int64_t block = mapping_->block_shape[axis];
      const std::int64_t first = needed[axis].start / block * block;
      const std::int64_t last = needed[axis].last() / block * block;
      const std::int64_t count = last - first + std::min(block, node.shape()[axis] - last);
      produced[axis] = {first, 1, count};
      read[axis] = {first, 1, count + 2 * mapping_->halo[axis]};
      origin[axis] += first;
    }
    return {produced, std::vector(node.inputs().size(), read),
            std::make_shared<BlockMap>(mapping_, origin)};
  }

  [[nodiscard]] Recipe recipe() const override {
    return {"block_map", packed(mapping_->block_shape, mapping_->halo), {}, mapping_->function};
  }

  [[nodiscard]] NodePtr plan(const Node& node, Plan& plan) const override {
    return leaf(std::make_shared<MappedInput>(node, mapping_, origin_, plan));
  }

 private:
  MappingPtr mapping_;
  /// Where the node's first element lies in the whole result.
  Coords origin_;
};

}  // namespace

NodePtr mapped_blocks(BlockMapping mapping, DType dtype, std::vector<NodePtr> padded) {
  const auto shared = std::make_shared<const BlockMapping>(std::move(mapping));
  return make_node(shared->shape, dtype,
                   std::make_shared<BlockMap>(shared, Coords(shared->shape.size(), 0)),
                   std::move(padded));
}

}  // namespace chunkwise::internal
