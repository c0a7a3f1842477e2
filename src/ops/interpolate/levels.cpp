// Interpolation of columns that each have coordinates of their own.

#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "chunkwise/interpolation.hpp"
#include "ops/arrange/parts.hpp"
#include "ops/definition.hpp"
#include "ops/interpolate/common.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"
#include "runtime/worker.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// One column, whose buffers are its own to change.
template <class T>
class Column {
 public:
  /// Drops the positions that have no coordinate. If the others fall, their signs are changed.
  Column(T* values, double* coords, std::int64_t length) : values_(values) {
    std::size_t count = 0;
    for (std::int64_t i = 0; i < length; ++i) {
      values[count] = values[i];
      coords[count] = coords[i];
      count += std::isnan(coords[i]) ? 0 : 1;
    }
    coords_ = {coords, count};
    sign_ = count > 1 && coords[0] > coords[count - 1] ? -1 : 1;
    for (std::size_t i = 0; i < count; ++i) {
      coords[i] *= sign_;
      is_rising_ = is_rising_ && (i == 0 || coords[i - 1] < coords[i]);
    }
  }

  T at(double level) {
    level *= sign_;
    if (!find(level)) return std::numeric_limits<T>::quiet_NaN();
    const std::size_t i = interval_;
    if (coords_[i] == level) return values_[i];
    const double share = (level - coords_[i]) / (coords_[i + 1] - coords_[i]);
    return static_cast<T>(values_[i] * (1 - share) + values_[i + 1] * share);
  }

 private:
  /// Moves to the first position that is at `level`, or after which the coordinates cross it.
  bool find(double level) {
    if (coords_.empty()) return false;
    if (is_rising_) {
      if (!(level >= coords_.front() && level <= coords_.back())) return false;
      interval_ = interval_of(coords_, level, interval_);
      return true;
    }
    for (interval_ = 0; interval_ + 1 < coords_.size(); ++interval_) {
      const double here = coords_[interval_];
      const double next = coords_[interval_ + 1];
      if (here == level || (here < level && level < next) || (next < level && level < here))
        return true;
    }
    return coords_.back() == level;
  }

  const T* values_;
  std::span<const double> coords_;
  double sign_;
  bool is_rising_ = true;
  std::size_t interval_ = 0;
};

struct Leveling {
  Expression values;
  Expression coords;
  Expression levels;
  int axis;

  [[nodiscard]] Box columns_of(const Box& box) const {
    return {with_extent(box.start, axis, 0), with_extent(box.shape, axis, values.shape()[axis])};
  }

  template <class T>
  void compute(Worker& worker, const Box& box, const Strided& out) const {
    const Box columns = columns_of(box);
    auto* known = reinterpret_cast<T*>(evaluate_lanes(worker, values, columns, axis).data);
    auto* heights = reinterpret_cast<double*>(evaluate_lanes(worker, coords, columns, axis).data);
    const auto* wanted =
        reinterpret_cast<const double*>(evaluate_lanes(worker, levels, box, axis).data);
    const Strided results = take_lanes(worker, box.shape, axis, values.dtype());
    auto* result = reinterpret_cast<T*>(results.data);
    const std::int64_t length = columns.shape[axis];
    const std::int64_t size = product(columns.shape);
    for (std::int64_t first = 0; first < size; first += length) {
      Column<T> column(known + first, heights + first, length);
      for (std::int64_t i = 0; i < box.shape[axis]; ++i) *result++ = column.at(*wanted++);
    }
    copy_strided(out, results, box.shape, sizeof(T));
  }

  void foresee(const Box& box, const Foresight& tell) const {
    tell(values, columns_of(box));
    tell(coords, columns_of(box));
    tell(levels, box);
  }
};

class Levels final : public Algorithm {
 public:
  explicit Levels(int axis) : axis_(axis) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Region columns = needed;
    columns[axis_] = {0, 1, node.inputs().front()->shape()[axis_]};
    return {needed, {columns, columns, needed}};
  }
  [[nodiscard]] Recipe recipe() const override { return {"interpolate_levels", packed(axis_)}; }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    constexpr std::int64_t kBytesEach = 2 * sizeof(double);
    constexpr std::int64_t kManyLevels = 4096;
    const PlannedPtr& values = call.inputs.front();
    const std::int64_t length = values->shape()[axis_];
    const std::int64_t count = std::min(call.shape[axis_], std::max(length, kManyLevels));
    const std::int64_t lane_bytes = checked_multiply(length + count, kBytesEach);
    const Coords lanes = affordable_box(
        plan, with_extent(clipped(natural_box(plan, values), values->shape()), axis_, 1),
        lane_bytes);
    const Coords block = with_extent(lanes, axis_, count);
    const Coords read = with_extent(lanes, axis_, length);
    const Leveling leveling{compile_for_boxes(plan, values, read),
                            compile_for_boxes(plan, call.inputs[1], read),
                            compile_for_boxes(plan, call.inputs[2], block), axis_};
    const auto compute =
        call.dtype == float32 ? &Leveling::compute<float> : &Leveling::compute<double>;
    return on_demand(call.shape, call.dtype,
                     {"an interpolation of whole columns",
                      block,
                      {leveling.values, leveling.coords, leveling.levels},
                      product(lanes) * lane_bytes,
                      std::bind_front(compute, leveling),
                      std::bind_front(&Leveling::foresee, leveling)});
  }

 private:
  int axis_;
};

NodePtr at_levels(const NodePtr& x, const NodePtr& coords, const NodePtr& levels, int axis) {
  axis = normalize_axis(axis, x->rank());
  const DType dtype = interpolated_type("interpolate_levels", x->dtype());
  for (const NodePtr& heights : {coords, levels}) {
    if (!heights->dtype().is_real()) refuse_dtype("a level", heights->dtype());
    if (heights->rank() != x->rank())
      fail<ValueError>("coords and levels must have 1 axis or {}, not {}", x->rank(),
                       heights->rank());
  }
  const Coords shape = with_extent(x->shape(), axis, levels->shape()[axis]);
  std::vector inputs{cast(x, dtype), broadcast(cast(coords, float64), x->shape()),
                     broadcast(cast(levels, float64), shape)};
  if (x->size() == 0)
    return filled(shape, Scalar(std::numeric_limits<double>::quiet_NaN()).cast(dtype));
  return make_node(shape, dtype, std::make_shared<Levels>(axis), std::move(inputs));
}

const Restorer kRestorer("interpolate_levels", [](StoredCall& stored) {
  return at_levels(stored.inputs.at(0), stored.inputs.at(1), stored.inputs.at(2),
                   stored.settings.take<int>());
});

std::vector<Definition> definitions() {
  return {
      {"interpolate_levels(x, coords, levels, axis=0)",
       "Interpolate each column to where its own coordinates first reach each level, or give NaN.",
       interpolate_levels}};
}

const Catalogued kCatalogued("Calculus and interpolation", definitions);

}  // namespace

Array interpolate_levels(const Array& x, const Array& coords, const Array& levels, int axis) {
  axis = normalize_axis(axis, x.ndim());
  const auto aligned = [&](const Array& a) {
    return node_of(a.ndim() <= 1 ? laid_along(a, axis, x.ndim()) : a);
  };
  const Array result =
      make_array(at_levels(node_of(x), aligned(coords), aligned(levels), axis), x.dims());
  return levels.ndim() == 0 ? squeeze(result, axis) : result;
}

}  // namespace chunkwise
