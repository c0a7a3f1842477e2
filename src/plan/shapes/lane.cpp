#include "plan/shapes/lane.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/strided.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/walk.hpp"
#include "runtime/peers.hpp"

namespace chunkwise::internal {

namespace {

/// The box of the result that has the lanes of `cell`, a box of the inputs.
Box results_of(const Box& cell, const std::vector<bool>& axes, const Coords& shape) {
  Box box{Coords(shape.size(), 0), shape};
  for (int axis = 0, own = shape.size() - cell.shape.size(); own < shape.size(); ++axis, ++own) {
    if (axes[axis]) continue;
    box.start[own] = cell.start[axis];
    box.shape[own] = cell.shape[axis];
  }
  return box;
}

/// Few enough for the budget and for many tasks, and a power of two.
std::int64_t lanes_per_task(const Plan& plan, const Planned& input, const LaneLoop& loop) {
  constexpr std::int64_t kManyTasks = 32;
  constexpr std::int64_t kCacheLine = 64;
  const std::int64_t share =
      product(lane_grid(input.shape(), loop.axes)) / kManyTasks * loop.bytes_per_lane;
  std::int64_t lanes = std::clamp(share, 256 * kKiB, 4 * kMiB) / loop.bytes_per_lane;
  // Lanes that lie side by side are read a cache line at a time.
  if (!loop.axes.empty() && !loop.axes.back())
    lanes = std::max(lanes, kCacheLine / byte_size({}, input.dtype()));
  lanes = std::clamp<std::int64_t>(plan.budget() / 8 / loop.bytes_per_lane, 1,
                                   std::max<std::int64_t>(lanes, 1));
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(lanes)));
}

/// In cells of at most `lanes` whole lanes along `axes`. The cells form a regular grid.
Walk walk_lanes(Plan& plan, const PlannedPtr& node, const std::vector<bool>& axes,
                std::int64_t lanes) {
  const Coords& shape = node->shape();
  return walk_cells(plan, {node}, [&](const auto& formulas) {
    Coords group = follow_inputs(formulas, axes).group;
    for (int axis = 0; axis < shape.size(); ++axis)
      group[axis] = std::min(group[axis], shape[axis]);
    Coords cell = slab_of(lane_grid(group, axes), lanes);
    for (int axis = 0; axis < shape.size(); ++axis) {
      // Equal cells overshoot the group least.
      cell[axis] =
          axes[axis] ? shape[axis] : ceil_div(group[axis], ceil_div(group[axis], cell[axis]));
      group[axis] = round_up(group[axis], cell[axis]);
    }
    return Tiling{group, group, cell};
  });
}

/// Runs the loop on each cell of one input, into an intermediate result.
class LanePass final : public Pass {
 public:
  LanePass(LaneLoop loop, Walk walk, TemporaryPtr result)
      : loop_(std::move(loop)), walk_(std::move(walk)), result_(std::move(result)) {}

  [[nodiscard]] std::string title() const override {
    return fmt::format("select from whole lanes in cells of {} into {}", to_string(walk_.cell),
                       result_->description());
  }

  [[nodiscard]] Workload workload() const override {
    Workload workload = walk_.workload();
    workload.worker_bytes =
        loop_.scratch_bytes(product(lane_grid(walk_.cell, loop_.axes))) + result_->worker_bytes();
    return workload;
  }

  void run(const Evaluation& evaluation) override {
    result_->open(evaluation, {});
    run_own_share(evaluation, workload(), [&](Worker& worker, std::int64_t task) {
      const std::optional<Box> cell = walk_.enter(worker, task);
      if (!cell) return;
      const Box box = results_of(*cell, loop_.axes, result_->shape());
      result_->write(worker, box,
                     loop_.run({worker, {&walk_.expression, 1}, loop_.axes, *cell, box.shape}));
    });
    result_->close();
  }

 private:
  LaneLoop loop_;
  Walk walk_;
  TemporaryPtr result_;
};

}  // namespace

void LaneBatch::gather(std::size_t input, void* room, std::int64_t between,
                       std::int64_t within) const {
  inputs[input].evaluate(
      worker, box, {static_cast<std::byte*>(room), lane_strides(box.shape, axes, between, within)});
}

PlannedPtr plan_lanes(Plan& plan, const PlannedCall& call, const LaneLoop& loop) {
  const PlannedPtr& first = call.inputs.front();
  if (call.shape != first->shape() && !loop.is_always_on_demand) {
    const Walk walk = walk_lanes(plan, first, loop.axes, lanes_per_task(plan, *first, loop));
    const Coords block = results_of({walk.cell, walk.cell}, loop.axes, call.shape).shape;
    const TemporaryPtr result = plan.temporary(call.shape, call.dtype, block, loop.name);
    plan.add(std::make_unique<LanePass>(loop, walk, result));
    return leaf(result);
  }
  const Coords natural = lane_grid(clipped(natural_box(plan, first), call.shape), loop.axes);
  const Coords lanes = affordable_box(plan, natural, loop.bytes_per_lane);
  const Coords block = results_of({lanes, lanes}, loop.axes, call.shape).shape;
  const auto lanes_of = [axes = loop.axes, shape = first->shape()](const Box& box) {
    return results_of(box, axes, shape);
  };
  const Coords read = lanes_of({lanes, lanes}).shape;
  Coords group = read;
  std::vector<Expression> inputs;
  for (const PlannedPtr& input : call.inputs) {
    if (input->size() != 0) inputs.push_back(compile_for_groups(plan, input, read, group));
  }
  const auto compute = [=, dtype = call.dtype](Worker& worker, const Box& box, const Strided& out) {
    const Strided results = loop.run({worker, inputs, loop.axes, lanes_of(box), box.shape});
    copy_strided(out, results, box.shape, dtype.itemsize());
  };
  const auto foresee = [=](const Box& box, const Foresight& tell) {
    for (const Expression& input : inputs) tell(input, lanes_of(box));
  };
  return on_demand(
      call.shape, call.dtype,
      {loop.name + " of whole lanes", block, inputs, loop.scratch_bytes(product(lanes)), compute,
       foresee, results_of({group, group}, loop.axes, call.shape).shape});
}

Coords lane_grid(Coords shape, const std::vector<bool>& axes) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axes[axis]) shape[axis] = 1;
  }
  return shape;
}

Coords lane_strides(const Coords& shape, const std::vector<bool>& axes, std::int64_t between,
                    std::int64_t within) {
  Coords strides = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    std::int64_t& step = axes[axis] ? within : between;
    strides[axis] = step;
    step *= shape[axis];
  }
  return strides;
}

Coords affordable_box(const Plan& plan, Coords box, std::int64_t bytes_each) {
  const std::int64_t most = std::min(4 * kMiB, plan.budget() / 32) / bytes_each;
  // Halves of the first axes keep rows long, and divide the inputs' blocks evenly if anything does.
  for (std::int64_t& extent : box) {
    while (extent > 1 && product(box) > most) extent = ceil_div(extent, 2);
  }
  return box;
}

Strided take_lanes(Worker& worker, const Coords& shape, int axis, DType dtype) {
  std::vector<bool> axes(shape.size());
  axes[axis] = true;
  const auto itemsize = static_cast<std::int64_t>(dtype.itemsize());
  return {worker.take(shape, dtype).data,
          lane_strides(shape, axes, shape[axis] * itemsize, itemsize)};
}

Strided evaluate_lanes(Worker& worker, const Expression& expression, const Box& box, int axis) {
  Strided lanes = take_lanes(worker, box.shape, axis, expression.dtype());
  expression.evaluate(worker, box, lanes);
  return lanes;
}

}  // namespace chunkwise::internal
