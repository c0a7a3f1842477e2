#include "plan/shapes/halo.hpp"

#include <algorithm>

#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

class HaloInput final : public ComputedInput {
 public:
  HaloInput(Plan& plan, const PlannedCall& call, HaloLoop loop)
      : ComputedInput(call.shape, call.dtype, loop.block_shape),
        loop_(std::move(loop)),
        added_(call.shape.size() - loop_.margin.size()),
        grown_block_(grown(loop_.block_shape)),
        own_bytes_(std::max(block_bytes(), byte_size(grown_block_, dtype()))) {
    for (const PlannedPtr& input : call.inputs) {
      inputs_.push_back(compile_for_boxes(plan, side_by_side(input), grown_block_));
      input_types_.push_back(input->dtype());
      own_bytes_ += byte_size(grown_block_, input->dtype());
    }
  }

  [[nodiscard]] std::span<const Expression> expressions() const override { return inputs_; }
  [[nodiscard]] std::string description() const override { return loop_.name; }
  [[nodiscard]] std::int64_t fill_bytes() const override {
    return ComputedInput::fill_bytes() + 2 * own_bytes_;
  }

  void foresee(const Box& box, const Foresight& tell) const override {
    for (const Expression& input : inputs_) tell(input, read_for(box));
  }

 private:
  [[nodiscard]] Coords grown(const Coords& shape) const {
    Coords extents = loop_.margin;
    for (int axis = 0; axis < extents.size(); ++axis) extents[axis] += shape[added_ + axis];
    return extents;
  }

  /// Lays the grown blocks of an input side by side. Each element of this view is read once, which
  /// lets the block cache foresee when it is done with a block that several margins touch.
  [[nodiscard]] PlannedPtr side_by_side(PlannedPtr input) const {
    for (int axis = 0; axis < input->rank(); ++axis) {
      if (loop_.margin[axis] == 0) continue;
      const std::int64_t extent = shape()[added_ + axis];
      const std::int64_t block = loop_.block_shape[added_ + axis];
      IndexList::Builder indices;
      for (std::int64_t start = 0; start < extent; start += block) {
        indices.add({start, 1, std::min(block, extent - start) + loop_.margin[axis]});
      }
      input = view(input, IndexMap::along(input->shape(), axis, indices.build()));
    }
    return input;
  }

  /// Where the inputs of a block lie in that view.
  [[nodiscard]] Box read_for(const Box& box) const {
    Box read{grown_block_, grown(box.shape)};
    for (int axis = 0; axis < read.start.size(); ++axis) {
      read.start[axis] *= box.start[added_ + axis] / loop_.block_shape[added_ + axis];
    }
    return read;
  }

  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    const Box read = read_for(box);
    const std::span<Strided> values = worker.take_views(inputs_.size());
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      values[i] = worker.take(read.shape, input_types_[i]);
      inputs_[i].evaluate(worker, read, values[i]);
    }
    worker.poll();
    loop_.run({worker, box, read.shape, values}, out);
  }

  HaloLoop loop_;
  /// How many more axes the result has than the inputs.
  int added_;
  Coords grown_block_;
  std::int64_t own_bytes_;
  std::vector<Expression> inputs_;
  std::vector<DType> input_types_;
};

}  // namespace

PlannedPtr plan_halo(Plan& plan, const PlannedCall& call, HaloLoop loop) {
  return leaf(std::make_shared<HaloInput>(plan, call, std::move(loop)));
}

}  // namespace chunkwise::internal
