#include "ops/image/filter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "api/state.hpp"
#include "array/layout_choice.hpp"
#include "base/fail.hpp"
#include "chunkwise/manipulation.hpp"
#include "ops/image/loops.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/halo.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise::internal {

namespace {

/// Batcher's merge exchange, without the comparators that have no bearing on the place `rank`.
std::vector<Comparator> network_for(std::size_t count, std::size_t rank) {
  std::vector<Comparator> network;
  const std::size_t half = std::bit_ceil(count) / 2;
  for (std::size_t bit = half; bit > 0; bit /= 2) {
    const auto exchange = [&](std::size_t wanted, std::size_t distance) {
      for (std::size_t i = 0; i + distance < count; ++i) {
        if ((i & bit) == wanted) network.emplace_back(i, i + distance);
      }
    };
    exchange(0, bit);
    for (std::size_t span = half; span > bit; span /= 2) exchange(bit, span - bit);
  }
  std::vector<bool> matters(count);
  matters[rank] = true;
  std::vector<Comparator> needed;
  for (auto next = network.rbegin(); next != network.rend(); ++next) {
    if (!matters[next->first] && !matters[next->second]) continue;
    matters[next->first] = matters[next->second] = true;
    needed.push_back(*next);
  }
  return {needed.rbegin(), needed.rend()};
}

Coords grown_by(Coords shape, const Coords& window, int sign = 1) {
  for (int axis = 0; axis < shape.size(); ++axis) shape[axis] += sign * (window[axis] - 1);
  return shape;
}

/// Values in a box of the image, which may reach beyond its edges.
struct Patch {
  Box box;
  Strided values;
  DType dtype;
};

/// What is stored of a filter. Its node's input is the image with all margins.
struct FilterRule {
  std::vector<FilterStep> steps;
  Coords image_shape;
  std::vector<bool> is_constant;
  double cval;

  /// The window of all steps together, and how much of it lies before the element.
  [[nodiscard]] Box reach() const {
    Box all{Coords(image_shape.size(), 0), Coords(image_shape.size(), 1)};
    for (const FilterStep& step : steps) {
      all.shape = grown_by(all.shape, step.window);
      for (int axis = 0; axis < all.start.size(); ++axis) all.start[axis] += step.before[axis];
    }
    return all;
  }
};

/// Runs one step, tile by tile. A tile has whole lanes along the window's long axes, and so few of
/// them that it stays in the first-level cache.
class StepLoop {
 public:
  StepLoop(const FilterRule& rule, const FilterStep& step, DType dtype)
      : rule_(rule), step_(step), dtype_(dtype), working_(step.weights.empty() ? dtype : float64) {
    if (step.weights.empty() && step.rank > 0 && step.rank + 1 < std::ssize(step.neighbours)) {
      network_ = network_for(step.neighbours.size(), step.rank);
    }
    narrow(working_, &rule.cval, 1, edge_.data());
  }

  [[nodiscard]] std::int64_t scratch_bytes(const Coords& shape) const {
    return byte_size(tile_for(shape), working_) * 3 + std::ssize(step_.neighbours) * 2 * kCacheLine;
  }

  /// Returns the results of the windows that fit `from`, which it puts into `out`.
  Patch run(Worker& worker, const Patch& from, const Strided& out) const {
    const Coords tile = tile_for(from.box.shape);
    const Coords tiles = grid_shape(from.box.shape, tile);
    Coords position(tiles.size(), 0);
    do {
      Box part = cell_box(position, tile, from.box.shape);
      const Strided values = from.values.at(part.start);
      const Strided results = out.at(part.start);
      for (int axis = 0; axis < tile.size(); ++axis) part.start[axis] += from.box.start[axis];
      run_tile(worker, {part, values, from.dtype}, results);
    } while (advance(position, tiles));
    Box box{from.box.start, grown_by(from.box.shape, step_.window, -1)};
    for (int axis = 0; axis < tile.size(); ++axis) box.start[axis] += step_.before[axis];
    return {box, out, dtype_};
  }

 private:
  [[nodiscard]] Coords tile_for(const Coords& shape) const {
    constexpr std::int64_t kTileBytes = 24 * kKiB;
    std::vector<bool> is_long;
    for (const std::int64_t extent : step_.window) is_long.push_back(extent > 1);
    const Coords lanes = lane_grid(shape, is_long);
    const std::int64_t itemsize = byte_size({}, working_);
    const std::int64_t fitting = kTileBytes / itemsize / (product(shape) / product(lanes));
    const std::int64_t least = is_long.back() ? 1 : std::int64_t{kLoopSlack} / itemsize;
    Coords tile = slab_of(lanes, std::max(fitting / least, std::int64_t{1}) * least);
    for (int axis = 0; axis < tile.size(); ++axis) {
      if (is_long[axis]) tile[axis] = shape[axis];
    }
    return tile;
  }

  static Strided take_with_slack(Worker& worker, const Coords& shape, DType dtype) {
    const auto size = static_cast<std::size_t>(byte_size(shape, dtype));
    std::byte* data = worker.scratch().take(size + kLoopSlack).data();
    std::memset(data + size, 0, kLoopSlack);
    return {data, dense_strides(shape, dtype.itemsize())};
  }

  /// A dense copy in the working type, which has `cval` beyond the constant edges.
  Strided load(Worker& worker, const Patch& tile) const {
    const auto& [start, shape] = tile.box;
    const Strided values = take_with_slack(worker, shape, working_);
    const Strided copy = tile.dtype == working_ ? values : worker.take(shape, tile.dtype);
    copy_strided(copy, tile.values, shape, tile.dtype.itemsize());
    if (tile.dtype != working_) {
      widen(tile.dtype, copy.data, product(shape), reinterpret_cast<double*>(values.data));
    }
    const Strided edge{const_cast<std::byte*>(edge_.data()), Coords(shape.size(), 0)};
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (!rule_.is_constant[axis] || step_.window[axis] == 1) continue;
      const auto blank = [&](std::int64_t first, std::int64_t end) {
        if (first >= end) return;
        copy_strided({values.data + first * values.strides[axis], values.strides}, edge,
                     with_extent(shape, axis, end - first), working_.itemsize());
      };
      blank(0, std::min(-start[axis], shape[axis]));
      blank(std::max<std::int64_t>(rule_.image_shape[axis] - start[axis], 0), shape[axis]);
    }
    return values;
  }

  [[nodiscard]] bool is_extreme_of_long_line() const {
    constexpr std::int64_t kLong = 12;
    const std::int64_t count = std::ssize(step_.neighbours);
    return step_.weights.empty() && network_.empty() && count >= kLong &&
           count == product(step_.window) && count == std::ranges::max(step_.window);
  }

  /// Replaces each value by the extreme of a stretch from it on, whose length doubles with each
  /// round. Returns the offsets of the two stretches that then cover the line.
  std::span<std::int64_t> halve_line(std::span<std::int64_t> line, std::int64_t rank,
                                     std::byte* values, std::int64_t count) const {
    std::size_t length = 1;
    for (; 2 * length < line.size(); length *= 2) {
      count -= line[length];
      select_rank({std::array{line[0], line[length]}, rank, {}, nullptr}, dtype_, values, count,
                  values);
    }
    line[1] = line[line.size() - length];
    return line.first(2);
  }

  /// Windows begin at every position of the flat tile. Those that do not fit it are thrown away.
  void run_tile(Worker& worker, const Patch& tile, const Strided& out) const {
    const Worker::Frame frame(worker);
    const Coords& shape = tile.box.shape;
    const Strided values = load(worker, tile);
    const Coords steps = dense_strides(shape, 1);
    auto offsets = worker.scratch().take_array<std::int64_t>(step_.neighbours.size());
    for (std::size_t i = 0; i < offsets.size(); ++i) offsets[i] = dot(places_[i], steps);
    std::int64_t rank = step_.rank;
    if (is_extreme_of_long_line()) {
      rank = std::min<std::int64_t>(rank, 1);
      offsets = halve_line(offsets, rank, values.data, product(shape));
    }
    const Strided results = take_with_slack(worker, shape, dtype_);
    constexpr std::int64_t kPiece = 1024;
    const MutableBytes room =
        worker.scratch().take(std::max(kPiece * sizeof(double), offsets.size() * kCacheLine));
    auto* sums = reinterpret_cast<double*>(room.data());

    const std::int64_t count =
        product(shape) - dot(grown_by(Coords(shape.size(), 0), step_.window), steps);
    for (std::int64_t first = 0; first < count; first += kPiece) {
      if (first % (8 * kPiece) == 0 || !network_.empty()) worker.poll();
      const std::int64_t length = std::min(kPiece, count - first);
      const std::byte* from = values.data + first * working_.itemsize();
      std::byte* to = results.data + first * dtype_.itemsize();
      if (step_.weights.empty()) {
        select_rank({offsets, rank, network_, room.data()}, dtype_, from, length, to);
      } else {
        weigh({offsets, step_.weights, step_.pairing, step_.divisor},
              reinterpret_cast<const double*>(from), length, sums);
        narrow(dtype_, sums, length, to);
      }
    }
    copy_strided(out, results, grown_by(shape, step_.window, -1), dtype_.itemsize());
  }

  [[nodiscard]] std::vector<Coords> places() const {
    std::vector<Coords> all;
    all.reserve(step_.neighbours.size());
    for (const std::int64_t number : step_.neighbours) all.push_back(unravel(number, step_.window));
    return all;
  }

  const FilterRule& rule_;
  const FilterStep& step_;
  DType dtype_;
  DType working_;
  std::vector<Coords> places_ = places();
  std::vector<Comparator> network_;
  /// `cval` in the working type.
  alignas(double) std::array<std::byte, sizeof(double)> edge_{};
};

/// Where a window is long beside the cell, the cell gives way: first along the axes with no margin.
Coords affordable_cell(Coords cell, const Coords& window, std::size_t itemsize,
                       std::int64_t budget) {
  const std::int64_t most = std::min(budget / 64, 8 * kMiB) / static_cast<std::int64_t>(itemsize);
  for (int axis = 0; axis < cell.size(); ++axis) {
    constexpr std::int64_t kShortestRow = 64;
    const std::int64_t least = axis + 1 == cell.size() ? kShortestRow : 1;
    while (window[axis] == 1 && cell[axis] > least && product(grown_by(cell, window)) > most) {
      cell[axis] = ceil_div(cell[axis], 2);
    }
  }
  for (int axis = 0; axis < cell.size(); ++axis) {
    while (cell[axis] > window[axis] && product(grown_by(cell, window)) > 4 * most) {
      cell[axis] = ceil_div(cell[axis], 2);
    }
  }
  return cell;
}

class Filtering final : public Algorithm {
 public:
  Filtering(std::shared_ptr<const FilterRule> rule, const Coords& origin)
      : rule_(std::move(rule)), origin_(origin) {}

  [[nodiscard]] Recipe recipe() const override {
    Packer out;
    out.put(rule_->is_constant, rule_->cval);
    for (const auto& [window, before, neighbours, weights, pairing, divisor, rank] : rule_->steps) {
      out.put(window, before, neighbours, weights, pairing, divisor, rank);
    }
    return {"filter", out.release()};
  }

  [[nodiscard]] bool keeps_positions() const override { return true; }
  [[nodiscard]] bool reads_blocks_again() const override { return true; }

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    const Coords window = rule_->reach().shape;
    Region produced = needed;
    Region read = needed;
    Coords origin = origin_;
    for (int axis = 0; axis < node.rank(); ++axis) {
      if (window[axis] == 1) continue;
      read[axis] =
          produced[axis] = {needed[axis].start, 1, needed[axis].last() - needed[axis].start + 1};
      read[axis].count += window[axis] - 1;
      origin[axis] += needed[axis].start;
    }
    return {produced, {read}, std::make_shared<Filtering>(rule_, origin)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const PlannedPtr& input = call.inputs.front();
    const Box reach = rule_->reach();
    const Coords margin = grown_by(Coords(call.shape.size(), 0), reach.shape);
    const std::size_t itemsize = std::max(input->dtype().itemsize(), call.dtype.itemsize());
    const Coords group = cell_for_margin(clipped(natural_box(plan, input), call.shape), margin,
                                         call.shape, itemsize, plan.budget());
    const Coords block = affordable_cell(group, reach.shape, itemsize, plan.budget());
    const Coords grown = grown_by(block, reach.shape);
    auto loops = std::make_shared<std::vector<StepLoop>>();
    std::int64_t scratch = 0;
    for (const FilterStep& step : rule_->steps) {
      scratch =
          std::max(scratch, loops->emplace_back(*rule_, step, call.dtype).scratch_bytes(grown));
    }
    const auto run = [self = *this, loops, reach, from = input->dtype(), to = call.dtype](
                         const HaloBox& box, const Strided& out) {
      Patch patch{{box.own.start, box.grown}, box.inputs.front(), from};
      for (int axis = 0; axis < box.grown.size(); ++axis) {
        patch.box.start[axis] += self.origin_[axis] - reach.start[axis];
      }
      // A step may write over its input, since a tile is copied before its results are.
      const bool is_in_place = from == to || loops->size() == 1;
      const Strided between = is_in_place ? patch.values : box.worker.take(box.grown, to);
      for (const StepLoop& loop : *loops) {
        patch = loop.run(box.worker, patch, &loop == &loops->back() ? out : between);
      }
    };
    return plan_halo(plan, call,
                     {.name = "a filter",
                      .block_shape = block,
                      .margin = margin,
                      .run = run,
                      .scratch_bytes = scratch,
                      .group_shape = group,
                      .is_costly = true});
  }

 private:
  std::shared_ptr<const FilterRule> rule_;
  /// Where the node's first element lies in the whole result.
  Coords origin_;
};

NodePtr filter_node(FilterRule rule, const NodePtr& padded, DType dtype) {
  const Coords shape = rule.image_shape;
  auto algorithm = std::make_shared<Filtering>(std::make_shared<FilterRule>(std::move(rule)),
                                               Coords(shape.size(), 0));
  return make_node(shape, dtype, std::move(algorithm), {padded});
}

const Restorer kRestorer("filter", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  FilterRule rule{{}, stored.shape, in.take<std::vector<bool>>(), in.take<double>()};
  while (!in.at_end()) {
    rule.steps.push_back({in.take<Coords>(), in.take<Coords>(),
                          in.take<std::vector<std::int64_t>>(), in.take<std::vector<double>>(),
                          in.take<int>(), in.take<double>(), in.take<std::int64_t>()});
  }
  return filter_node(std::move(rule), stored.inputs.at(0), stored.dtype);
});

/// NumPy's name for a mode of SciPy's.
std::string pad_mode(const std::string& mode) {
  static const std::map<std::string, std::string> kModes{
      {"reflect", "symmetric"}, {"grid-mirror", "symmetric"},
      {"mirror", "reflect"},    {"nearest", "edge"},
      {"wrap", "wrap"},         {"grid-wrap", "wrap"},
      {"constant", "constant"}, {"grid-constant", "constant"}};
  const auto found = kModes.find(mode);
  if (found == kModes.end()) {
    fail<ValueError>("unknown mode '{}'; use reflect, mirror, nearest, wrap or constant", mode);
  }
  return found->second;
}

NodePtr with_margins(const NodePtr& image, const Box& reach,
                     const std::vector<std::string>& modes) {
  Array padded = make_array(image);
  for (int axis = 0; axis < image->rank(); ++axis) {
    std::vector<PadWidth> widths(image->rank());
    widths[axis] = {reach.start[axis], reach.shape[axis] - 1 - reach.start[axis]};
    // A constant edge is filled in by each step, as the steps before it would change it.
    const std::string mode = pad_mode(modes[axis]);
    padded = pad(padded, widths, mode == "constant" ? "edge" : mode);
  }
  return node_of(padded);
}

/// Steps that share a cell multiply their margins. Each in a node of its own, they only add them.
bool margins_swamp_cells(const FilterRule& rule) {
  constexpr std::int64_t kUsualCell = 1 << 20;
  constexpr double kFewElements = 1 << 16;
  const Coords window = rule.reach().shape;
  const Coords cell = compact_box(rule.image_shape, kUsualCell);
  double grown = 1;
  for (int axis = 0; axis < cell.size(); ++axis)
    grown *= static_cast<double>(cell[axis] + window[axis] - 1);
  return grown > std::max(3 * static_cast<double>(product(cell)), kFewElements);
}

}  // namespace

void check_window(const Coords& window) {
  if (std::ranges::any_of(window, [](std::int64_t extent) { return extent < 1; })) {
    fail<ValueError>("a filter's window must not be empty, and has shape {}", to_string(window));
  }
  if (product(window) > FilterStep::kMostNeighbours) {
    fail<ValueError>("a filter's window of {} is past the limit of {} elements", to_string(window),
                     FilterStep::kMostNeighbours);
  }
}

NodePtr filtered(const NodePtr& image, const ImageFilter& filter, DType dtype) {
  FilterRule rule{filter.steps, image->shape(), {}, filter.cval};
  for (const std::string& mode : filter.modes)
    rule.is_constant.push_back(pad_mode(mode) == "constant");
  if (rule.steps.empty() || image->rank() == 0 || image->size() == 0) return cast(image, dtype);
  DType working = image->dtype();
  // Sums that go into bools are truncated to bytes first.
  if (!rule.steps.front().weights.empty()) working = dtype.is_bool() ? uint8 : dtype;
  const auto apply = [&](const NodePtr& input, FilterRule part) {
    const NodePtr padded = with_margins(input, part.reach(), filter.modes);
    return filter_node(std::move(part), padded, working);
  };
  if (!margins_swamp_cells(rule)) return cast(apply(image, rule), dtype);
  NodePtr result = image;
  for (const FilterStep& step : filter.steps) {
    rule.steps = {step};
    result = apply(result, rule);
  }
  return cast(result, dtype);
}

}  // namespace chunkwise::internal
