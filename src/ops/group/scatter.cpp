#include "ops/group/scatter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "graph/elementwise.hpp"
#include "ops/group/lane_sums.hpp"
#include "ops/reduce/merged_axes.hpp"
#include "plan/algorithm.hpp"
#include "plan/formula_builder.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/shapes/walk.hpp"
#include "plan/structure/concat.hpp"
#include "plan/structure/reshape.hpp"
#include "runtime/peers.hpp"
#include "runtime/reading/read_ahead.hpp"

namespace chunkwise::internal {
namespace {

struct ScatterRule {
  std::vector<bool> axes;
  Statistic statistic;
  std::int64_t groups;
  double correction;
  /// Whether all lanes have the same numbers.
  bool shares_numbers;
};

bool is_mean(Statistic statistic) {
  return statistic == Statistic::Mean || statistic == Statistic::NanMean;
}

bool skips_nan(Statistic statistic) {
  return statistic == Statistic::NanSum || statistic == Statistic::NanMean;
}

/// If `add_lanes` suits the call, the numbers of one lane. Its cells must fill a vector with lanes.
std::optional<Expression> numbers_for_lane_sums(Plan& plan, const PlannedCall& call,
                                                const ScatterRule& rule) {
  const bool sums =
      rule.statistic == Statistic::Sum || is_mean(rule.statistic) || skips_nan(rule.statistic);
  const PlannedPtr& values = call.inputs.back();
  if (!sums || !rule.shares_numbers || values->dtype() != float32) return {};
  const Formula formula = formula_of(values);
  Coords cell = follow_inputs(std::array{&formula}, rule.axes).cell;
  if (product(lane_grid(cell, rule.axes)) < LaneSums::kWidth) return {};
  Box lane{Coords(cell.size(), 0), values->shape()};
  for (int axis = 0; axis < cell.size(); ++axis) {
    if (!rule.axes[axis]) lane.shape[axis] = cell[axis] = 1;
  }
  return compile_for_boxes(plan, view(call.inputs.front(), IndexMap::of_box(lane)), cell);
}

/// The states of one task may take this much, however small the budget.
std::int64_t task_state_bytes(const Plan& plan) { return std::max(plan.budget() / 16, 16 * kKiB); }

/// How a pass is cut into tasks, each of which has states of its own for the lanes of its box.
struct Tasks {
  Coords box;
  /// Whether the states of a block's lanes were too many, so that several tasks share the block.
  /// A task is then a chunk of the tiling, and otherwise a group.
  bool share_blocks = false;
};

/// The thread count has no say, since the tasks fix the order of additions.
Tiling cut_into_tasks(const Plan& plan, std::span<const Formula* const> formulas,
                      const std::vector<bool>& axes, std::int64_t states_per_lane,
                      std::int64_t state_bytes, Tasks& tasks) {
  constexpr std::int64_t kManyTasks = 64;
  constexpr std::int64_t kFewTasks = 8;
  constexpr std::int64_t kElementsPerState = 16;
  const Coords& shape = formulas.front()->shape;
  const Tiling natural = follow_inputs(formulas, axes);
  const Coords unit = clipped(natural.group, shape);
  const std::int64_t lane_bytes = states_per_lane * state_bytes;

  Coords& box = tasks.box = lane_grid(unit, axes);
  for (std::int64_t& extent : box) {
    while (extent > 1 && product(box) > task_state_bytes(plan) / lane_bytes) {
      extent = ceil_div(extent, 2);
    }
  }
  tasks.share_blocks = box != lane_grid(unit, axes);

  // Tasks that split the reduced axes keep their states until all have ended. That takes time, so
  // beyond a few tasks it has to be rarer still.
  const Coords lanes = lane_grid(shape, axes);
  const std::int64_t boxes = product(grid_shape(lanes, box));
  const std::int64_t cheap = product(shape) / product(lanes) / states_per_lane / kElementsPerState;
  std::int64_t splits = std::min({ceil_div(kManyTasks, boxes), cheap,
                                  std::max(cheap / 16, ceil_div(kFewTasks, boxes)),
                                  plan.budget() / 8 / lane_bytes / product(lanes)});
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!axes[axis]) continue;
    const std::int64_t units = ceil_div(shape[axis], unit[axis]);
    const std::int64_t parts = std::clamp<std::int64_t>(splits, 1, units);
    box[axis] = std::min(ceil_div(units, parts) * unit[axis], shape[axis]);
    splits /= parts;
  }
  if (!tasks.share_blocks) return {box, unit, clipped(natural.cell, unit)};
  Coords group = box;
  for (int axis = 0; axis < shape.size(); ++axis) group[axis] = round_up(unit[axis], box[axis]);
  return {group, box, clipped(natural.cell, box)};
}

/// Finds the statistic of the groups in `numbers`, a run with step 1.
class ScatterPass final : public Pass {
 public:
  ScatterPass(Plan& plan, const PlannedCall& call, const ScatterRule& rule,
              const Accumulator& accumulator, const Run& numbers)
      : rule_(rule),
        accumulator_(accumulator),
        numbers_(numbers),
        shape_(call.inputs.front()->shape()),
        operands_(call.inputs.size()),
        lane_numbers_(numbers_for_lane_sums(plan, call, rule)),
        walk_(walk_cells(plan, lane_numbers_ ? std::vector{call.inputs.back()} : call.inputs,
                         [&](auto formulas) {
                           return cut_into_tasks(plan, formulas, rule.axes, numbers.count + 1,
                                                 accumulator.state_bytes, tasks_);
                         })),
        result_(
            plan.temporary(result_shape(shape_), call.dtype, result_shape(tasks_.box), "groups")) {}

  [[nodiscard]] const TemporaryPtr& result() const { return result_; }

  [[nodiscard]] std::string title() const override {
    return fmt::format("scatter cells of {} over {} groups into {}", to_string(walk_.cell),
                       numbers_.count, result_->description());
  }

  [[nodiscard]] Workload workload() const override {
    constexpr std::int64_t kBytesPerElement = 20 + sizeof(ScatterRow);
    const std::int64_t states = state_count(tasks_.box);
    Workload workload = walk_.workload();
    workload.steps = cells_per_task();
    workload.tasks = walk_.traversal.cells() / workload.steps;
    workload.affinity = walk_.traversal.cells_per_group() / workload.steps;
    workload.foresee = foresee_cells(workload, walk_.traversal);
    if (lane_numbers_) workload.expressions.push_back(&*lane_numbers_);
    workload.worker_bytes = product(walk_.cell) * kBytesPerElement + result_->worker_bytes() +
                            states * accumulator_.state_bytes + byte_size({states}, float64);
    if (merges()) {
      workload.shared_bytes = product(grid_shape(shape_, tasks_.box)) / lane_boxes() *
                              state_count(shape_) * accumulator_.state_bytes;
    }
    return workload;
  }

  void run(const Evaluation& evaluation) override {
    result_->open(evaluation, {});
    run_own_share(evaluation, workload(),
                  [&](Worker& worker, std::int64_t task) { run_task(worker, task); });
    if (merges()) merge_tasks(evaluation);
    result_->close();
  }

 private:
  [[nodiscard]] std::int64_t cells_per_task() const {
    return tasks_.share_blocks ? walk_.traversal.cells_per_chunk()
                               : walk_.traversal.cells_per_group();
  }
  [[nodiscard]] std::int64_t lane_boxes() const {
    return product(lane_grid(grid_shape(shape_, tasks_.box), rule_.axes));
  }
  [[nodiscard]] bool merges() const {
    return product(grid_shape(shape_, tasks_.box)) > lane_boxes();
  }
  [[nodiscard]] Coords result_shape(const Coords& box) const {
    return with_extent(lane_grid(box, rule_.axes), first_chosen(rule_.axes), numbers_.count);
  }
  /// With some to spare if the groups' states would else compete for the same sets of the cache.
  [[nodiscard]] std::int64_t states_per_group(const Coords& box) const {
    const std::int64_t lanes = product(lane_grid(box, rule_.axes));
    return lane_numbers_ && lanes % (16 * LaneSums::kWidth) == 0 ? lanes + LaneSums::kWidth : lanes;
  }
  [[nodiscard]] std::int64_t state_count(const Coords& box) const {
    return states_per_group(box) * (numbers_.count + 1);
  }

  /// Empty beyond an edge.
  [[nodiscard]] std::optional<Box> box_of(std::int64_t task) const {
    std::optional<Box> box = walk_.traversal.cell(task * cells_per_task());
    for (int axis = 0; box && axis < shape_.size(); ++axis) {
      box->shape[axis] = std::min(tasks_.box[axis], shape_[axis] - box->start[axis]);
    }
    return box;
  }

  /// Where the states of a task lie, counted in states. Those that a row needs are close together.
  struct Places {
    /// 0 along the reduced axes.
    Coords lane_steps;
    std::int64_t group_step;
    bool rows_cross_lanes;

    [[nodiscard]] std::int64_t of(const Coords& position) const {
      return dot(position, lane_steps);
    }
  };

  [[nodiscard]] Places places_of(const Box& box) const {
    int last = shape_.size() - 1;
    while (last > 0 && tasks_.box[last] == 1) --last;
    const Coords lanes = lane_grid(box.shape, rule_.axes);
    if (rule_.axes[last] && !lane_numbers_)
      return {lane_strides(lanes, rule_.axes, numbers_.count + 1, 0), 1, false};
    return {lane_strides(lanes, rule_.axes, 1, 0), states_per_group(box.shape), true};
  }

  void run_task(Worker& worker, std::int64_t task) {
    const std::optional<Box> box = box_of(task);
    if (!box) return;
    const std::int64_t count = state_count(box->shape);
    const MutableBytes states = worker.scratch().take(count * accumulator_.state_bytes);
    accumulator_.start(states.data(), count);
    for (std::int64_t step = 0; step < cells_per_task(); ++step) {
      if (const std::optional<Box> cell = walk_.enter(worker, task * cells_per_task() + step)) {
        worker.poll();
        const Worker::Frame frame(worker);
        if (lane_numbers_) {
          add_lanes_of(worker, *box, *cell, states.data());
        } else {
          add_cell(worker, *box, *cell, states.data());
        }
      }
    }
    if (!merges()) {
      finish(worker, *box, states.data());
      return;
    }
    Bytes kept(states.begin(), states.end());
    const std::scoped_lock lock(mutex_);
    waiting_[task] = std::move(kept);
  }

  void add_lanes_of(Worker& worker, const Box& box, const Box& cell, std::byte* states) const {
    Box lane = cell;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      if (rule_.axes[axis]) continue;
      lane.start[axis] = 0;
      lane.shape[axis] = 1;
    }
    const auto length = static_cast<std::size_t>(product(lane.shape));
    const Strided numbers = lane_numbers_.value().evaluate(worker, lane);
    const Coords grid = lane_grid(cell.shape, rule_.axes);
    const bool side_by_side = !rule_.axes.back();
    const Strided values{
        worker.take(cell.shape, float32).data,
        side_by_side
            ? lane_strides(cell.shape, rule_.axes, sizeof(float), byte_size(grid, float32))
            : lane_strides(cell.shape, rule_.axes, byte_size(lane.shape, float32), sizeof(float))};
    walk_.expression.evaluate(worker, cell, values);

    const Places places = places_of(box);
    const bool has_all_lanes = grid == lane_grid(box.shape, rule_.axes);
    const auto lanes = worker.scratch().take_array<std::int64_t>(has_all_lanes ? 0 : product(grid));
    const std::int64_t corner = places.of(cell.start) - places.of(box.start);
    Coords position(grid.size(), 0);
    for (std::int64_t& state : lanes) {
      state = corner + places.of(position);
      advance(position, grid);
    }
    add_lanes({reinterpret_cast<const float*>(values.data),
               side_by_side,
               {reinterpret_cast<const std::int32_t*>(numbers.data), length},
               reinterpret_cast<double*>(states),
               product(grid),
               lanes,
               places.group_step,
               static_cast<std::uint32_t>(numbers_.start),
               static_cast<std::uint32_t>(numbers_.count),
               is_mean(rule_.statistic),
               skips_nan(rule_.statistic)});
  }

  void add_cell(Worker& worker, const Box& box, const Box& cell, std::byte* states) const {
    std::array<Strided, 3> operands;
    for (std::size_t i = 0; i < operands_; ++i) {
      operands[i] = worker.take(cell.shape, walk_.expression.dtype(i));
    }
    walk_.expression.evaluate(worker, cell, std::span(operands).first(operands_));

    // A row takes in the last axes for as long as its states stay evenly spaced.
    const Places places = places_of(box);
    Coords starts = cell.shape;
    std::int64_t length = 1;
    for (int axis = starts.size() - 1; axis >= 0; --axis) {
      const std::int64_t even_step = places.rows_cross_lanes ? length : 0;
      if (starts[axis] != 1 && places.lane_steps[axis] != even_step) break;
      length *= std::exchange(starts[axis], 1);
    }
    const auto rows = worker.scratch().take_array<ScatterRow>(product(starts));
    const std::int64_t corner = places.of(cell.start) - places.of(box.start);
    Coords position(starts.size(), 0);
    for (std::int64_t i = 0; i < std::ssize(rows); ++i, advance(position, starts)) {
      rows[i] = {i * length, corner + places.of(position)};
    }
    accumulator_.add({reinterpret_cast<const std::int32_t*>(operands[0].data), operands[1].data,
                      reinterpret_cast<const std::int64_t*>(operands[2].data), rows, length, states,
                      static_cast<std::uint32_t>(numbers_.start),
                      static_cast<std::uint32_t>(numbers_.count),
                      places.rows_cross_lanes ? places.group_step : 0});
  }

  [[nodiscard]] Box result_box(const Box& box) const {
    Box result{box.start, result_shape(box.shape)};
    for (int axis = 0; axis < shape_.size(); ++axis) {
      if (rule_.axes[axis]) result.start[axis] = 0;
    }
    return result;
  }

  void finish(Worker& worker, const Box& box, const std::byte* states) const {
    const std::int64_t count = state_count(box.shape);
    const Places places = places_of(box);
    Strided values{worker.take({count}, result_->dtype()).data,
                   with_extent(places.lane_steps, first_chosen(rule_.axes), places.group_step)};
    for (std::int64_t& stride : values.strides) stride *= byte_size({}, result_->dtype());
    accumulator_.finish(states, count, rule_.correction, values.data);
    result_->write(worker, result_box(box), values);
  }

  void bring_to_leader(Peers& peers) {
    const Bytes others =
        peers.gather(peers.leads() ? Bytes() : packed(std::exchange(waiting_, {})));
    for (Unpacker in(others); !in.at_end();) waiting_.merge(in.take<decltype(waiting_)>());
  }

  /// In the order of the tasks, whichever worker or rank ran them.
  void merge_tasks(const Evaluation& evaluation) {
    if (evaluation.peers != nullptr) bring_to_leader(*evaluation.peers);
    std::map<Shape, std::vector<std::int64_t>> by_lanes;
    for (const auto& [task, states] : waiting_) {
      by_lanes[result_box(box_of(task).value()).start.to_shape()].push_back(task);
    }
    std::vector<std::vector<std::int64_t>> lists;
    lists.reserve(by_lanes.size());
    for (auto& [start, tasks] : by_lanes) lists.push_back(std::move(tasks));
    run_tasks(evaluation, {.tasks = std::ssize(lists)}, [&](Worker& worker, std::int64_t number) {
      const std::span<const std::int64_t> tasks = lists[number];
      const Box box = box_of(tasks.front()).value();
      std::byte* states = waiting_.at(tasks.front()).data();
      for (const std::int64_t task : tasks.subspan(1)) {
        accumulator_.merge(states, waiting_.at(task).data(), state_count(box.shape));
      }
      finish(worker, box, states);
    });
    waiting_.clear();
  }

  ScatterRule rule_;
  Accumulator accumulator_;
  Run numbers_;
  Coords shape_;
  std::size_t operands_;
  /// If this is set, `walk_` has only the values.
  std::optional<Expression> lane_numbers_;
  /// Set while `walk_` is made.
  Tasks tasks_;
  Walk walk_;
  TemporaryPtr result_;
  std::mutex mutex_;
  /// The states of the tasks that have ended, if they have to be merged.
  std::map<std::int64_t, Bytes> waiting_;
};

/// Its inputs are the numbers and then the operands. The groups lie along the first reduced axis.
class Scatter final : public Algorithm {
 public:
  explicit Scatter(ScatterRule rule) : rule_(std::move(rule)) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Narrowed narrowed = Algorithm::narrow(node, needed);
    for (std::size_t axis = 0; axis < rule_.axes.size(); ++axis) {
      if (rule_.axes[axis]) continue;
      narrowed.produced[axis] = needed[axis];
      for (Region& input : narrowed.inputs) input[axis] = needed[axis];
    }
    return narrowed;
  }

  [[nodiscard]] Recipe recipe() const override {
    return {"scatter", packed(rule_.axes, rule_.statistic, rule_.groups, rule_.correction,
                              rule_.shares_numbers)};
  }

  /// Groups that are too many for even one lane's states take several passes.
  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const Accumulator accumulator =
        accumulator_of(rule_.statistic, call.inputs[call.inputs.size() > 1 ? 1 : 0]->dtype());
    const std::int64_t most = 2 * task_state_bytes(plan) / accumulator.state_bytes;
    std::vector<PlannedPtr> parts;
    for (std::int64_t first = 0; first < rule_.groups; first += most) {
      auto pass = std::make_unique<ScatterPass>(
          plan, call, rule_, accumulator, Run{first, 1, std::min(most, rule_.groups - first)});
      parts.push_back(leaf(pass->result()));
      plan.add(std::move(pass));
    }
    return parts.size() == 1 ? parts.front() : joined(plan, parts, first_chosen(rule_.axes));
  }

 private:
  ScatterRule rule_;
};

NodePtr scatter_node(const ScatterRule& rule, const std::vector<NodePtr>& inputs) {
  const Coords& shape = inputs.at(0)->shape();
  const int axis = first_chosen(rule.axes);
  const DType values = inputs[inputs.size() > 1 ? 1 : 0]->dtype();
  return make_node(with_extent(lane_grid(shape, rule.axes), axis, rule.groups),
                   accumulator_of(rule.statistic, values).result_type,
                   std::make_shared<Scatter>(rule), inputs);
}

const Restorer kRestorer("scatter", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  return scatter_node({in.take<std::vector<bool>>(), in.take<Statistic>(), in.take<std::int64_t>(),
                       in.take<double>(), in.take<bool>()},
                      stored.inputs);
});

}  // namespace

Grouping Grouping::without(const NodePtr& flags) const {
  return {axes, count, select(flags, -1, numbers)};
}

NodePtr scatter(const Grouping& grouping, Statistic statistic, const std::vector<NodePtr>& operands,
                double correction) {
  const Coords shape = (operands.empty() ? grouping.numbers : operands.front())->shape();
  std::vector inputs{broadcast(grouping.numbers, shape)};
  inputs.insert(inputs.end(), operands.begin(), operands.end());
  const bool shares = product(lane_grid(grouping.numbers->shape(), grouping.axes)) == 1;
  return reshaped(
      scatter_node({grouping.axes, statistic, grouping.count, correction, shares}, inputs),
      merged_shape(shape, grouping.axes, grouping.count));
}

}  // namespace chunkwise::internal
