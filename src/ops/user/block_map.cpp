#include "ops/user/block_map.hpp"

#include <algorithm>
#include <cstring>

#include "plan/algorithm.hpp"
#include "plan/shapes/halo.hpp"

namespace chunkwise::internal {

namespace {

using MappingPtr = std::shared_ptr<const BlockMapping>;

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

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    Coords margin = mapping_->halo;
    for (std::int64_t& width : margin) width *= 2;
    std::vector<DType> types;
    for (const PlannedPtr& input : call.inputs) types.push_back(input->dtype());
    return plan_halo(
        plan, call,
        {"a block function", mapping_->block_shape, margin,
         [self = *this, types, dtype = call.dtype](const HaloBox& box, const Strided& out) {
           self.call_function(box, types, dtype, out);
         }});
  }

 private:
  void call_function(const HaloBox& box, const std::vector<DType>& types, DType dtype,
                     const Strided& out) const {
    const std::int64_t size = product(box.grown);
    const auto inputs = box.worker.scratch().take_array<Block>(types.size());
    for (std::size_t i = 0; i < types.size(); ++i) inputs[i] = {box.inputs[i].data, types[i], size};
    Coords start = box.own.start;
    for (int axis = 0; axis < start.size(); ++axis)
      start[axis] += origin_[axis] - mapping_->halo[axis];
    const bool in_place = box.grown == box.own.shape && box.grown == mapping_->block_shape;
    const Strided result = in_place ? out : box.worker.take(box.grown, dtype);
    std::memset(result.data, 0, static_cast<std::size_t>(size) * dtype.itemsize());
    mapping_->function({result.data, dtype, size}, inputs,
                       {start.to_shape(), box.grown.to_shape(), result.strides.to_shape(),
                        mapping_->shape.to_shape()});
    if (!in_place) copy_strided(out, result.at(mapping_->halo), box.own.shape, dtype.itemsize());
  }

  MappingPtr mapping_;
  /// Where the node's first element lies in the whole result.
  Coords origin_;
};

const Restorer kRestorer("block_map", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  return mapped_blocks({stored.recipe.function, stored.shape, in.take<Coords>(), in.take<Coords>()},
                       stored.dtype, stored.inputs);
});

}  // namespace

NodePtr mapped_blocks(BlockMapping mapping, DType dtype, std::vector<NodePtr> padded) {
  const auto shared = std::make_shared<const BlockMapping>(std::move(mapping));
  return make_node(shared->shape, dtype,
                   std::make_shared<BlockMap>(shared, Coords(shared->shape.size(), 0)),
                   std::move(padded));
}

}  // namespace chunkwise::internal
