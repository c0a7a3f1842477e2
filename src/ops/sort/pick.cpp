#include <algorithm>
#include <cstring>
#include <functional>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/sorting.hpp"
#include "ops/definition.hpp"
#include "ops/index/keys.hpp"
#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// A block reads its lanes of the values in sections, and leaves out those that no index names.
struct Picking {
  Expression values;
  Expression positions;
  int axis;
  /// The length of the values' lanes, and of their sections.
  std::int64_t extent;
  std::int64_t section_length;

  [[nodiscard]] Box section_from(const Box& box, std::int64_t first) const {
    return {with_extent(box.start, axis, first),
            with_extent(box.shape, axis, std::min(section_length, extent - first))};
  }

  /// Makes the indices count from the start, and returns the least.
  [[nodiscard]] std::int64_t normalize(std::span<std::int64_t> indices) const {
    const std::int64_t length = extent;  // A copy, which the stores below cannot change.
    std::int64_t least = length;
    for (std::int64_t& index : indices) {
      index = checked_index(index, length, axis);
      least = std::min(least, index);
    }
    return least;
  }

  /// Copies what lies in `section`, and returns the least index beyond it.
  std::int64_t pick(Worker& worker, const Box& section, std::span<const std::int64_t> indices,
                    std::byte* out) const {
    const Worker::Frame frame(worker);
    worker.poll();
    const std::byte* all = evaluate_lanes(worker, values, section, axis).data;
    const std::int64_t first = section.start[axis];
    const std::int64_t length = section.shape[axis];
    const std::int64_t lanes = product(section.shape) / length;
    const std::int64_t per_lane = std::ssize(indices) / lanes;
    std::int64_t beyond = extent;
    visit_size(values.dtype().itemsize(), [&](auto size) {
      std::int64_t least = extent;
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        for (std::int64_t i = lane * per_lane; i < (lane + 1) * per_lane; ++i) {
          const std::int64_t place = indices[i] - first;
          least = std::min(least, place < length ? extent : indices[i]);
          if (static_cast<std::uint64_t>(place) >= static_cast<std::uint64_t>(length)) continue;
          std::memcpy(out + i * size, all + (lane * length + place) * size, size);
        }
      }
      beyond = least;
    });
    return beyond;
  }

  void compute(Worker& worker, const Box& box, const Strided& out) const {
    const Strided lanes = evaluate_lanes(worker, positions, box, axis);
    const std::span indices(reinterpret_cast<std::int64_t*>(lanes.data), product(box.shape));
    const Strided result = take_lanes(worker, box.shape, axis, values.dtype());
    for (std::int64_t next = normalize(indices); next < extent;) {
      next = pick(worker, section_from(box, next - next % section_length), indices, result.data);
    }
    copy_strided(out, result, box.shape, values.dtype().itemsize());
  }

  void foresee(const Box& box, const Foresight& tell) const {
    tell(positions, box);
    if (section_length == extent) tell(values, section_from(box, 0));
  }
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
    const Coords block = with_extent(lanes, axis_, length);
    const Coords read = with_extent(lanes, axis_, section);
    const Picking picking{compile_for_boxes(plan, values, read),
                          compile_for_boxes(plan, call.inputs.back(), block), axis_,
                          values->shape()[axis_], section};
    const std::int64_t bytes =
        byte_size(read, call.dtype) + byte_size(block, int64) + byte_size(block, call.dtype);
    return on_demand(call.shape, call.dtype,
                     {"a selection along an axis",
                      block,
                      {picking.values, picking.positions},
                      bytes,
                      std::bind_front(&Picking::compute, picking),
                      std::bind_front(&Picking::foresee, picking)});
  }

 private:
  int axis_;
};

/// From each lane of `values` along `axis`, the elements that the same lane of `indices` names. The
/// shapes differ at most along that axis. The indices are int64 and may count from the end;
/// evaluating throws IndexError for one that is out of bounds.
NodePtr picked(const NodePtr& values, const NodePtr& indices, int axis) {
  if (values->size() == 0 && indices->size() != 0) {
    fail<IndexError>("cannot take elements along axis {}, which is empty", axis);
  }
  return make_node(indices->shape(), values->dtype(), std::make_shared<Pick>(axis),
                   {values, indices});
}

const Restorer kRestorer("pick", [](StoredCall& stored) {
  return picked(stored.inputs.at(0), stored.inputs.at(1), stored.settings.take<int>());
});

std::vector<Definition> definitions() {
  return {
      {"take_along_axis(arr, indices, axis=-1)",
       "Select, lazily, from each lane along `axis` what the same lane of `indices` names. An "
       "index that is out of bounds raises IndexError when it is evaluated. A lane that exceeds a "
       "sixteenth of the memory budget is read in parts, and several times if the indices are "
       "scattered.",
       take_along_axis},
  };
}

const Catalogued kCatalogued("Sorting and searching", definitions);

}  // namespace

Array take_along_axis(const Array& a, const Array& indices, std::optional<int> axis) {
  const Array from = axis ? a : reshape(a, {-1});
  const int along = normalize_axis(axis.value_or(0), from.ndim());
  if (!indices.dtype().is_integer()) {
    fail<IndexError>("indices must be integers, not {}", indices.dtype().name());
  }
  if (indices.ndim() != from.ndim()) {
    fail<ValueError>("indices must have as many axes as the array: {}, not {}", from.ndim(),
                     indices.ndim());
  }
  Coords values_shape = from.shape();
  Coords shape = indices.shape();
  Dims index_dims = indices.dims();
  if (!index_dims.empty()) index_dims[along].clear();
  for (int i = 0; i < shape.size(); ++i) {
    if (i == along) continue;
    if (shape[i] != values_shape[i] && shape[i] != 1 && values_shape[i] != 1) {
      fail<IndexError>("shape mismatch: indices of shape {} do not broadcast to an array of {}",
                       to_string(Coords(indices.shape())), to_string(Coords(from.shape())));
    }
    shape[i] = values_shape[i] = shape[i] == 1 ? values_shape[i] : shape[i];
  }
  return make_array(picked(broadcast(node_of(from), values_shape),
                           broadcast(cast(node_of(indices), int64), shape), along),
                    checked_dims(merge_dims(from.dims(), index_dims, shape.size()), shape.size()),
                    typed_attrs(from));
}

}  // namespace chunkwise
