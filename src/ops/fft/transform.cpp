// A Fourier transform of lanes that fit a worker, on the lane shape.

#include "ops/fft/transform.hpp"

#include <algorithm>

#include "base/dtypes.hpp"
#include "ops/fft/loops.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise::internal {

namespace {

/// Memory for `count` lanes. Side by side, they move to and from the arrays as whole rows.
FourierLanes room_for_lanes(Scratch& scratch, std::int64_t count, std::int64_t length, DType dtype,
                            bool side_by_side) {
  constexpr std::int64_t kCacheLine = 64;
  const std::int64_t item = byte_size({}, dtype);
  if (!side_by_side)
    return {scratch.take(count * length * item).data(), length, length * item, item};
  // Rows that are an even number of lines apart would crowd into a few sets of the cache.
  const std::int64_t row = count * item + (count * item % (2 * kCacheLine) == 0 ? kCacheLine : 0);
  return {scratch.take(row * length).data(), length, item, row};
}

LaneLoop fourier_loop(const PlannedCall& call, const Transform& transform) {
  const DType from_type = call.inputs.front()->dtype();
  const DType to_type = call.dtype;
  const std::int64_t given = call.inputs.front()->shape()[transform.axis];
  std::vector<bool> axes(call.shape.size());
  axes[transform.axis] = true;

  const std::int64_t from_bytes = byte_size({given}, from_type);
  const std::int64_t to_bytes = byte_size({transform.result_length()}, to_type);
  const auto scratch_bytes = [=](std::int64_t lanes) {
    // A length with a large prime factor takes the most: six complex numbers for each point.
    constexpr std::int64_t kPartsPerPoint = 12;
    const std::int64_t part = byte_size({}, part_type(to_type));
    const std::int64_t vector = std::min(2 * lanes * part, FourierLoop::kVectorBytes);
    return lanes * (from_bytes + to_bytes) * 3 / 2 + kPartsPerPoint * transform.length * vector;
  };

  const auto loop = make_fourier_loop(transform, part_type(to_type));
  const auto run = [=](const LaneBatch& batch) {
    constexpr std::int64_t kShortestRow = 4;
    const Coords& shape = batch.box.shape;
    const std::int64_t count = product(shape) / given;
    std::int64_t row = 1;
    for (int axis = transform.axis + 1; axis < shape.size(); ++axis) row *= shape[axis];
    Scratch& scratch = batch.worker.scratch();
    const FourierLanes from = room_for_lanes(scratch, count, given, from_type, row >= kShortestRow);
    const FourierLanes to =
        room_for_lanes(scratch, count, transform.result_length(), to_type, row >= kShortestRow);
    batch.gather(0, from.data, from.between, from.within);
    loop->run(from, to, count, scratch);
    return Strided{to.data, lane_strides(batch.result_shape, axes, to.between, to.within)};
  };
  return {"a Fourier transform", axes, std::max(from_bytes, to_bytes), scratch_bytes, run, true};
}

class Fourier final : public Algorithm {
 public:
  explicit Fourier(const Transform& transform) : transform_(transform) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    const int axis = transform_.axis;
    Narrowed narrowed{needed, {needed}};
    narrowed.produced[axis] = {0, 1, node.shape()[axis]};
    narrowed.inputs.front()[axis] = {0, 1, node.inputs().front()->shape()[axis]};
    return narrowed;
  }

  [[nodiscard]] Recipe recipe() const override {
    const auto& [axis, length, is_forward, is_real, scale] = transform_;
    return {"fourier", packed(axis, length, is_forward, is_real, scale)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    return plan_lanes(plan, call, fourier_loop(call, transform_));
  }

 private:
  Transform transform_;
};

const Restorer kRestorer("fourier", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  const NodePtr& input = stored.inputs.at(0);
  return transformed(input, {normalize_axis(in.take<int>(), input->rank()), in.take<std::int64_t>(),
                             in.take<bool>(), in.take<bool>(), in.take<double>()});
});

}  // namespace

NodePtr transformed(const NodePtr& input, const Transform& transform) {
  const int axis = transform.axis;
  const DType part = part_type(input->dtype());
  const DType dtype = transform.gives_reals() ? part : promote_types(part, complex64);
  const Coords shape = with_extent(input->shape(), axis, transform.result_length());
  check_shape(shape, dtype);
  if (input->size() == 0) return filled(shape, Scalar::zero(dtype));
  const std::int64_t used = std::min(input->shape()[axis], transform.input_length());
  const NodePtr cut = view_along(input, axis, Run{0, 1, used});
  // The steps need one more axis.
  if (transform.length > kLongestTransform && input->rank() < kMaxRank)
    return transformed_in_steps(cut, transform);
  return make_node(shape, dtype, std::make_shared<Fourier>(transform), {cut});
}

}  // namespace chunkwise::internal
