#include "ops/sort/pick.hpp"

#include <algorithm>
#include <cstring>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise::internal {

namespace {

/// A block reads its lanes of the values in sections, and leaves out those that no index names.
class PickedInput final : public ComputedInput {
 public:
  PickedInput(Plan& plan, const PlannedCall& call, const Coords& block_shape, int axis,
              std::int64_t section)
      : ComputedInput(call.shape, call.dtype, block_shape),
        axis_(axis),
        extent_(call.inputs.front()->shape()[axis]),
        section_(with_extent(block_shape, axis, section)) {
    expressions_.push_back(compile_for_boxes(plan, call.inputs.front(), section_));
    expressions_.push_back(compile_for_boxes(plan, call.inputs.back(), block_shape));
  }

  [[nodiscard]] std::span<const Expression> expressions() const override { return expressions_; }
  [[nodiscard]] std::string description() const override { return "a selection along an axis"; }

  [[nodiscard]] std::int64_t fill_bytes() const override {
    return ComputedInput::fill_bytes() + byte_size(section_, dtype()) +
           byte_size(grid().block_shape, int64) + block_bytes();
  }

  void foresee(const Box& box, const Foresight& tell) const override {
    tell(expressions_.back(), box);
    if (section_[axis_] == extent_) tell(expressions_.front(), section_from(box, 0));
  }

 private:
  [[nodiscard]] Box section_from(const Box& box, std::int64_t first) const {
    return {with_extent(box.start, axis_, first),
            with_extent(box.shape, axis_, std::min(section_[axis_], extent_ - first))};
  }

  /// Makes the indices count from the start, and returns the least.
  [[nodiscard]] std::int64_t normalize(std::span<std::int64_t> indices) const {
    std::int64_t least = extent_;
    for (std::int64_t& index : indices) {
      if (index < -extent_ || index >= extent_) {
        fail<IndexError>("index {} is out of bounds for axis {} with size {}", index, axis_,
                         extent_);
      }
      index += index < 0 ? extent_ : 0;
      least = std::min(least, index);
    }
    return least;
  }

  /// Copies what lies in `section`, and returns the least index beyond it.
  std::int64_t pick(Worker& worker, const Box& section, std::span<const std::int64_t> indices,
                    std::byte* out) const {
    const Worker::Frame frame(worker);
    worker.poll();
    const std::byte* values =
        evaluate_lanes(worker, expressions_.front(), section, axis_, dtype()).data;
    const std::int64_t first = section.start[axis_];
    const std::int64_t length = section.shape[axis_];
    const std::int64_t lanes = product(section.shape) / length;
    const std::int64_t per_lane = std::ssize(indices) / lanes;
    std::int64_t beyond = extent_;
    visit_size(dtype().itemsize(), [&](auto size) {
      std::int64_t least = extent_;
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        for (std::int64_t i = lane * per_lane; i < (lane + 1) * per_lane; ++i) {
          const std::int64_t place = indices[i] - first;
          least = std::min(least, place < length ? extent_ : indices[i]);
          if (static_cast<std::uint64_t>(place) >= static_cast<std::uint64_t>(length)) continue;
          std::memcpy(out + i * size, values + (lane * length + place) * size, size);
        }
      }
      beyond = least;
    });
    return beyond;
  }

  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    const Strided lanes = evaluate_lanes(worker, expressions_.back(), box, axis_, int64);
    const std::span indices(reinterpret_cast<std::int64_t*>(lanes.data), product(box.shape));
    const Strided result = take_lanes(worker, box.shape, axis_, dtype());
    for (std::int64_t next = normalize(indices); next < extent_;) {
      next = pick(worker, section_from(box, next - next % section_[axis_]), indices, result.data);
    }
    copy_strided(out, result, box.shape, dtype().itemsize());
  }

  int axis_;
  std::int64_t extent_;
  Coords section_;
  std::vector<Expression> expressions_;
};

class Pick final : public Algorithm {
 public:
  explicit Pick(int axis) : axis_(axis) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Region lanes = needed;
    lanes[axis_] = {0, 1, node.inputs().front()->shape()[axis_]};
    return {needed, {lanes, needed}};
  }

  [[nodiscard]] Recipe recipe() const override { return {"pick", packed(axis_)}; }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const PlannedPtr& values = call.inputs.front();
    const std::int64_t value_bytes = byte_size({}, call.dtype);
    const std::int64_t widest = std::max(value_bytes, byte_size({}, int64));
    const auto fitting = [&](std::int64_t bytes_each, std::int64_t extent) {
      return std::clamp<std::int64_t>(plan.budget() / 16 / bytes_each, 1, extent);
    };
    const std::int64_t section = fitting(value_bytes, values->shape()[axis_]);
    // Each block may read its whole lanes of the values, so it is no shorter than those, if it
    // fits.
    constexpr std::int64_t kEnough = std::int64_t{1} << 16;
    const std::int64_t length =
        fitting(widest, std::min(call.shape[axis_], std::max(values->shape()[axis_], kEnough)));
    const Coords lanes = affordable_box(
        plan, with_extent(clipped(natural_box(plan, values), values->shape()), axis_, 1),
        std::max(section * value_bytes, length * widest));
    return leaf(std::make_shared<PickedInput>(plan, call, with_extent(lanes, axis_, length), axis_,
                                              section));
  }

 private:
  int axis_;
};

const Restorer kRestorer("pick", [](StoredCall& stored) {
  return picked(stored.inputs.at(0), stored.inputs.at(1), stored.settings.take<int>());
});

}  // namespace

NodePtr picked(const NodePtr& values, const NodePtr& indices, int axis) {
  if (values->size() == 0 && indices->size() != 0) {
    fail<IndexError>("cannot take elements along axis {}, which is empty", axis);
  }
  return make_node(indices->shape(), values->dtype(), std::make_shared<Pick>(axis),
                   {values, indices});
}

}  // namespace chunkwise::internal
