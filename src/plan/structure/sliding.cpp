#include "plan/structure/sliding.hpp"

#include <numeric>
#include <stdexcept>

#include "base/strided.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/halo.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/structure/concat.hpp"

namespace chunkwise::internal {

namespace {

/// Up to this many shifted views, the block cache can count their reads and drop blocks early.
constexpr std::int64_t kFewShifts = 512;

/// Element [i, j] is the input's [i * start_step + j * element_step], along `axis`.
class Windows final : public Algorithm {
 public:
  Windows(int axis, std::int64_t start_step, std::int64_t element_step)
      : axis_(axis), start_step_(start_step), element_step_(element_step) {}

  [[nodiscard]] Recipe recipe() const override { throw std::logic_error("windows are narrowed"); }

  /// i and j play the same part, so the shorter of them shifts the input and the other runs along
  /// it.
  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    Run along{0, start_step_, call.shape[axis_]};
    Run shifts{0, element_step_, call.shape.back()};
    std::vector<int> order = numbers_from(1, call.shape.size());
    order.back() = 0;
    if (along.count < shifts.count) {
      std::swap(along, shifts);
      std::swap(order[axis_], order.back());
    }
    const PlannedPtr& input = call.inputs.front();
    const PlannedPtr stack = shifts.count <= kFewShifts || along.step != 1 || shifts.step != 1
                                 ? stack_of_views(plan, input, along, shifts)
                                 : stack_from_halos(plan, input, shifts.count);
    return view(stack, IndexMap::arrange(stack->shape(), order));
  }

 private:
  // Both of these put the shifts along a new first axis.

  PlannedPtr stack_of_views(Plan& plan, const PlannedPtr& input, Run along,
                            const Run& shifts) const {
    std::vector<PlannedPtr> views;
    for (std::int64_t i = 0; i < shifts.count; ++i) {
      along.start = shifts.at(i);
      views.push_back(with_new_axes(view_along(input, axis_, along), 0));
    }
    return joined(plan, views, 0);
  }

  PlannedPtr stack_from_halos(Plan& plan, const PlannedPtr& input, std::int64_t shifts) const {
    const Coords margin = with_extent(Coords(input->rank(), 0), axis_, shifts - 1);
    Coords shape = input->shape();
    shape[axis_] -= margin[axis_];
    const Coords block = affordable_box(plan, clipped(natural_box(plan, input), shape),
                                        byte_size({shifts}, input->dtype()));
    const auto unfold = [axis = axis_, dtype = input->dtype()](const HaloBox& box,
                                                               const Strided& out) {
      const Strided& values = box.inputs.front();
      copy_strided(out, {values.data, with_first(values.strides[axis], values.strides)},
                   box.own.shape, dtype.itemsize());
    };
    return plan_halo(plan, {with_first(shifts, shape), input->dtype(), {input}},
                     {"sliding windows", with_first(shifts, block), margin, unfold});
  }

  int axis_;
  std::int64_t start_step_;
  std::int64_t element_step_;
};

}  // namespace

Algorithm::Narrowed narrow_windows(const Node& node, const Region& needed) {
  const int axis = node.as<SlidingWindow>()->axis;
  const Run& starts = needed[axis];
  const Run& elements = needed.back();
  const auto step_of = [](const Run& run) { return run.count == 1 ? 0 : run.step; };
  const std::int64_t step = std::max<std::int64_t>(std::gcd(step_of(starts), step_of(elements)), 1);
  const auto steps_of = [&](const Run& run) {
    return std::max<std::int64_t>(step_of(run) / step, 1);
  };
  const std::int64_t first = starts.start + elements.start;
  Region read(needed.begin(), needed.end() - 1);
  read[axis] = {first, step, (starts.last() + elements.last() - first) / step + 1};
  return {needed, {read}, std::make_shared<Windows>(axis, steps_of(starts), steps_of(elements))};
}

}  // namespace chunkwise::internal
