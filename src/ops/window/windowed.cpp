#include "ops/window/windowed.hpp"

#include <limits>

#include "array/layout_choice.hpp"
#include "base/fail.hpp"
#include "base/strided.hpp"
#include "ops/window/loops.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/halo.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/sweep_planning.hpp"

namespace chunkwise::internal {

namespace {

Coords plus(Coords a, const Coords& b) {
  for (int axis = 0; axis < a.size(); ++axis) a[axis] += b[axis];
  return a;
}

class Windowed final : public Algorithm {
 public:
  Windowed(WindowRule rule, const Coords& before, const Coords& origin)
      : rule_(std::move(rule)), before_(before), origin_(origin) {}

  [[nodiscard]] Recipe recipe() const override {
    return {"windowed", packed(rule_.statistic, rule_.window, rule_.min_count, rule_.correction,
                               rule_.position_steps, before_)};
  }

  [[nodiscard]] bool keeps_positions() const override { return true; }

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Region produced = needed;
    Region read = needed;
    Coords before = before_;
    Coords origin = origin_;
    for (int axis = 0; axis < node.rank(); ++axis) {
      if (rule_.window[axis] == 1) continue;
      const std::int64_t start = needed[axis].start;
      produced[axis] = {start, 1, needed[axis].last() - start + 1};
      const std::int64_t first = std::max<std::int64_t>(start - before_[axis], 0);
      const std::int64_t end = std::min(needed[axis].last() - before_[axis] + rule_.window[axis],
                                        node.inputs().front()->shape()[axis]);
      read[axis] = {first, 1, end - first};
      before[axis] -= start - first;
      origin[axis] += start;
    }
    std::vector<Region> inputs = Algorithm::narrow(node, needed).inputs;
    inputs.front() = read;
    return {produced, inputs, std::make_shared<Windowed>(rule_, before, origin)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    PlannedPtr input = call.inputs.front();
    const Coords extents = input->shape();
    Coords margin = plus(rule_.window, Coords(extents.size(), -1));
    Coords group = clipped(natural_box(plan, input), call.shape);
    const Coords block = block_for(plan, call, margin, group);
    for (int axis = 0; axis < group.size(); ++axis)
      group[axis] = std::max(group[axis], block[axis]);
    const std::optional<std::int64_t> absent = absent_before(extents, call.shape, block);
    if (absent) margin = Coords(margin.size(), 0);
    // Otherwise the edges are repeated, which is only a view, and then made NaN.
    for (int axis = 0; axis < extents.size(); ++axis) {
      if (margin[axis] == 0) continue;
      IndexList::Builder indices;
      indices.add({0, 0, before_[axis]});
      indices.add({0, 1, extents[axis]});
      indices.add(
          {extents[axis] - 1, 0, call.shape[axis] + margin[axis] - before_[axis] - extents[axis]});
      input = view_along(input, axis, indices.build());
    }
    std::vector<Expression> weights;
    if (is_weighted()) weights.push_back(compile(plan, materialize(plan, call.inputs.back())));
    const auto run = [self = *this, extents, absent, dtype = call.dtype](const HaloBox& box,
                                                                         const Strided& out) {
      if (!absent) self.blank_edges(box, extents, dtype);
      self.run(box, absent, dtype, out);
    };
    return plan_halo(plan, {call.shape, call.dtype, {input}},
                     {is_weighted() ? "weighted windows" : "windows", block, margin, run,
                      scratch_bytes(plus(block, margin)), group, weights});
  }

 private:
  [[nodiscard]] bool is_median() const { return rule_.statistic == WindowStatistic::Median; }
  [[nodiscard]] bool is_weighted() const { return rule_.statistic == WindowStatistic::WeightedSum; }

  [[nodiscard]] std::int64_t scratch_bytes(const Coords& grown) const {
    if (is_weighted()) return byte_size(rule_.window, int64) + byte_size(grown, float64);
    return (is_median() ? median_scratch_bytes : segment_scratch_bytes)(rule_, grown);
  }

  /// A block is several windows deep, so that its margin adds little, and so it has fewer lanes
  /// than the blocks of the input. If that leaves too few, it is less deep.
  [[nodiscard]] Coords block_for(const Plan& plan, const PlannedCall& call, const Coords& margin,
                                 const Coords& natural) const {
    constexpr std::int64_t kEnoughLanes = 256;
    constexpr std::int64_t kSmallPart = 4096;
    std::vector<bool> long_axes;
    for (const std::int64_t width : margin) long_axes.push_back(width != 0);
    const Coords all_lanes = lane_grid(natural, long_axes);
    const std::int64_t planes = rule_.long_axes() > 1 && !is_median() && !is_weighted() ? 4 : 1;
    for (std::int64_t windows = rule_.long_axes() > 1 ? 2 : 4;; windows /= 2) {
      Coords block = natural;
      std::int64_t lane_bytes = byte_size({planes}, call.dtype);
      for (int axis = 0; axis < block.size(); ++axis) {
        if (!long_axes[axis]) continue;
        block[axis] = std::min(round_up(windows * margin[axis], natural[axis]), call.shape[axis]);
        lane_bytes = checked_multiply(lane_bytes, block[axis] + margin[axis]);
      }
      Coords lanes = affordable_box(plan, all_lanes, lane_bytes);
      // A worker holds all lanes of the input's blocks to that depth, and several must fit.
      const bool crowds_others = lane_bytes > plan.budget() / 8 / product(all_lanes);
      const bool has_few_lanes = product(lanes) < std::min(product(all_lanes), kEnoughLanes);
      if (windows > 1 && (crowds_others || has_few_lanes)) continue;
      // It should stay in the second-level cache too, but not by taking tiny parts of the input's.
      const std::int64_t enough =
          std::max<std::int64_t>(2 * kStrip, kSmallPart * product(all_lanes) / product(natural));
      const std::int64_t wanted = std::max(enough, 4 * default_block_bytes() / lane_bytes);
      for (std::int64_t& extent : lanes) {
        while (extent > 1 && product(lanes) > wanted) extent = ceil_div(extent, 2);
      }
      for (int axis = 0; axis < block.size(); ++axis) {
        if (!long_axes[axis]) block[axis] = lanes[axis];
      }
      return block;
    }
  }

  /// Blocks of whole lanes need no edges, which would be a large part of them if windows are long.
  [[nodiscard]] std::optional<std::int64_t> absent_before(const Coords& extents,
                                                          const Coords& shape,
                                                          const Coords& block) const {
    if (is_median() || rule_.long_axes() != 1 || extents != shape) return {};
    const int axis = rule_.longest_axis();
    return block[axis] == shape[axis] ? std::optional(before_[axis]) : std::nullopt;
  }

  /// `extents` are those of the input without its edges.
  void blank_edges(const HaloBox& box, const Coords& extents, DType dtype) const {
    const Strided& values = box.inputs.front();
    for (int axis = 0; axis < extents.size(); ++axis) {
      const auto blank = [&](std::int64_t first, std::int64_t end) {
        if (first >= end) return;
        fill_strided(values.at(with_extent(Coords(extents.size(), 0), axis, first)),
                     with_extent(box.grown, axis, end - first),
                     Scalar(std::numeric_limits<double>::quiet_NaN()).cast(dtype));
      };
      const std::int64_t first_inside = before_[axis] - box.own.start[axis];
      blank(0, first_inside);
      blank(first_inside + extents[axis], box.grown[axis]);
    }
  }

  void run(const HaloBox& box, std::optional<std::int64_t> absent, DType dtype,
           const Strided& out) const {
    const Strided& values = box.inputs.front();
    const bool is_dense = out.strides == dense_strides(box.own.shape, dtype.itemsize());
    const Strided results = is_dense ? out : box.worker.take(box.own.shape, dtype);
    WindowBox work{rule_,
                   dtype,
                   values.data,
                   box.grown,
                   plus(origin_, box.own.start),
                   results.data,
                   box.worker.scratch()};
    work.absent_before = absent;
    if (is_weighted()) {
      work.weights = reinterpret_cast<const double*>(box.inputs.back().data);
      convolve(work);
    } else {
      (is_median() ? slide_medians : combine_segments)(work);
    }
    if (!is_dense) copy_strided(out, results, box.own.shape, dtype.itemsize());
  }

  WindowRule rule_;
  /// How many NaN lie before the input.
  Coords before_;
  /// Where the node's first element lies in the whole result, so that a slice changes no bit.
  Coords origin_;
};

const Restorer kRestorer("windowed", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  const WindowRule rule{in.take<WindowStatistic>(), in.take<Coords>(), in.take<std::int64_t>(),
                        in.take<double>(), in.take<Coords>()};
  const auto before = in.take<Coords>();
  const NodePtr& input = stored.inputs.at(0);
  Coords after = plus(stored.shape, rule.window);
  for (int axis = 0; axis < after.size(); ++axis)
    after[axis] -= input->shape()[axis] + before[axis] + 1;
  return windowed(input, rule, before, after, stored.dtype);
});

}  // namespace

NodePtr windowed(const NodePtr& input, const WindowRule& rule, const Coords& before,
                 const Coords& after, DType dtype) {
  Coords shape = plus(input->shape(), plus(before, after));
  for (int axis = 0; axis < shape.size(); ++axis) shape[axis] -= rule.window[axis] - 1;
  // The loops sum in float64 in any case. They can read float32, and then write float32.
  const bool is_narrow = input->dtype().is_float() && input->dtype() != float64 &&
                         dtype.is_float() && dtype != float64 &&
                         (rule.long_axes() <= 1 || rule.statistic == WindowStatistic::Median);
  const DType working = is_narrow ? float32 : float64;
  const auto algorithm = std::make_shared<Windowed>(rule, before, Coords(shape.size(), 0));
  return cast(make_node(shape, working, algorithm, {cast(input, working)}), dtype);
}

NodePtr weighted_windows(const NodePtr& input, const NodePtr& weights) {
  Coords shape = input->shape();
  for (int axis = 0; axis < shape.size(); ++axis) shape[axis] -= weights->shape()[axis] - 1;
  const WindowRule rule{WindowStatistic::WeightedSum, weights->shape()};
  const Coords zeros(shape.size(), 0);
  return make_node(shape, float64, std::make_shared<Windowed>(rule, zeros, zeros),
                   {cast(input, float64), cast(weights, float64)});
}

}  // namespace chunkwise::internal
