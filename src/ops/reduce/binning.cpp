#include "ops/reduce/binning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "ops/counting.hpp"
#include "ops/sort/ordering.hpp"
#include "plan/algorithm.hpp"
#include "plan/shapes/walk.hpp"
#include "runtime/peers.hpp"
#include "runtime/reading/read_ahead.hpp"

namespace chunkwise::internal {

namespace {

/// Finds the bins of values.
template <class T>
class Bins {
 public:
  explicit Bins(std::span<const T> edges)
      : edges_(edges),
        scale_(static_cast<double>(size()) /
               (static_cast<double>(edges.back()) - static_cast<double>(edges.front()))),
        can_guess_(size() >= kManyBins && std::isfinite(scale_) && scale_ > 0) {
    for (std::int64_t i = 0; i <= size() && can_guess_; ++i) {
      can_guess_ = std::abs(estimate(edges_[i]) - static_cast<double>(i)) < 0.25;
    }
  }

  [[nodiscard]] std::int64_t size() const { return std::ssize(edges_) - 1; }

  /// Calls `visit(position, slot)` for each value. The first bin is slot 1, and values that have
  /// no bin get 0 or `size() + 1`, which spares a branch that could not be predicted.
  template <class Visitor>
  void sort_in(std::span<const T> values, Scratch& scratch, Visitor visit) const {
    const std::span reached = scratch.take_array<std::int64_t>(values.size());
    if (can_guess_) {
      std::ranges::transform(values, reached.begin(), [*this](T value) { return guess(value); });
    } else {
      ordering_->count_less({std::as_bytes(edges_).data(), 1, size() + 1},
                            std::as_bytes(values).data(), std::ssize(values), true, reached.data());
    }
    // The last bin holds its upper edge too.
    in_turns(values.size(), [&, last = edges_.back()](std::size_t i) {
      visit(i, reached[i] - static_cast<std::int64_t>(values[i] == last));
    });
  }

 private:
  /// Fewer are searched in vectors faster than they are guessed one by one.
  static constexpr std::int64_t kManyBins = 1024;

  [[nodiscard]] double estimate(T value) const {
    return (static_cast<double>(value) - static_cast<double>(edges_.front())) * scale_;
  }

  /// How many edges are at most `value`, or 0 if it has no bin.
  [[nodiscard]] std::int64_t guess(T value) const {
    if (!(value >= edges_.front() && value <= edges_.back())) return 0;
    const std::int64_t bin = std::min(static_cast<std::int64_t>(estimate(value)), size() - 1);
    if (value >= edges_[bin] && value < edges_[bin + 1]) return bin + 1;
    return std::ranges::upper_bound(edges_, value) - edges_.begin();
  }

  std::span<const T> edges_;
  std::shared_ptr<const Ordering> ordering_ = ordering_of(DType::of<T>());
  double scale_;
  bool can_guess_;
};

template <class T>
using EdgesPtr = std::shared_ptr<const std::vector<T>>;

/// Each part of the cells has totals of its own, which are added in order: no bit of the result
/// depends on the thread count.
template <class T, class Total>
class BinningPass final : public Pass {
 public:
  BinningPass(EdgesPtr<T> edges, Walk walk, bool weighted, TemporaryPtr result, std::int64_t budget)
      : edges_(std::move(edges)),
        bins_(*edges_),
        walk_(std::move(walk)),
        weighted_(weighted),
        result_(std::move(result)) {
    constexpr std::int64_t kManyParts = 256;
    const std::int64_t affordable = std::min(budget, walk_.bytes) / 8 / result_->block_bytes();
    const std::int64_t parts = std::clamp<std::int64_t>(affordable, 1, kManyParts);
    groups_per_part_ = ceil_div(walk_.traversal.groups(), parts);
  }

  [[nodiscard]] std::string title() const override {
    return fmt::format("sort cells of {} into {} bins of {}", to_string(walk_.cell), bins_.size(),
                       result_->description());
  }

  [[nodiscard]] Workload workload() const override {
    Workload workload = walk_.workload();
    workload.tasks = ceil_div(walk_.traversal.groups(), groups_per_part_);
    workload.affinity = 1;
    workload.steps = groups_per_part_ * walk_.traversal.cells_per_group();
    workload.foresee = foresee_cells(workload, walk_.traversal);
    workload.worker_bytes = 3 * byte_size(walk_.cell, float64) + result_->block_bytes();
    workload.shared_bytes = workload.tasks * result_->block_bytes();
    return workload;
  }

  void run(const Evaluation& evaluation) override {
    std::vector<std::vector<Total>> parts(workload().tasks);
    run_own_share(evaluation, workload(), [&](Worker& worker, std::int64_t task) {
      parts[task] = totals_of(worker, task);
    });
    if (evaluation.peers != nullptr) bring_to_leader(*evaluation.peers, parts);
    result_->write_whole(evaluation, [&](std::byte* out) {
      const std::span totals(reinterpret_cast<Total*>(out), bins_.size());
      std::ranges::fill(totals, 0);
      for (std::vector<Total>& part : parts) move_totals(part, totals);
    });
  }

 private:
  static void bring_to_leader(Peers& peers, std::vector<std::vector<Total>>& parts) {
    Packer own;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (!parts[i].empty()) own.put(i, std::exchange(parts[i], {}));
    }
    const Bytes all = peers.gather(own.release());
    for (Unpacker in(all); !in.at_end();) {
      const auto number = in.take<std::size_t>();
      parts.at(number) = in.take<std::vector<Total>>();
    }
  }

  static void move_totals(std::span<Total> from, std::span<Total> to) {
    std::ranges::transform(to, from, to.begin(), std::plus());
    std::ranges::fill(from, 0);
  }

  std::vector<Total> totals_of(Worker& worker, std::int64_t part) const {
    std::vector<Total> totals(bins_.size());
    // Summing in two stages keeps rounding errors from growing with the size of the array.
    std::vector<Total> slots(bins_.size() + 2);
    const std::span recent(&slots[1], totals.size());
    std::int64_t in_recent = 0;
    const std::int64_t cells = groups_per_part_ * walk_.traversal.cells_per_group();
    const std::int64_t end = std::min((part + 1) * cells, walk_.traversal.cells());
    for (std::int64_t number = part * cells; number < end; ++number) {
      const std::optional<Box> cell = walk_.enter(worker, number);
      if (!cell) continue;
      add_cell(worker, *cell, slots.data());
      in_recent += product(cell->shape);
      if (in_recent < 4 * bins_.size()) continue;
      move_totals(recent, totals);
      in_recent = 0;
    }
    move_totals(recent, totals);
    return totals;
  }

  void add_cell(Worker& worker, const Box& cell, Total* slots) const {
    const Worker::Frame frame(worker);
    const std::array outputs{worker.take(cell.shape, DType::of<T>()),
                             worker.take(cell.shape, DType::of<Total>())};
    walk_.expression.evaluate(worker, cell, std::span(outputs).first(weighted_ ? 2 : 1));
    const std::span values(reinterpret_cast<const T*>(outputs[0].data), product(cell.shape));
    const auto* weights = reinterpret_cast<const Total*>(outputs[1].data);
    if (weighted_) {
      bins_.sort_in(values, worker.scratch(),
                    [=](std::size_t i, std::int64_t slot) { slots[slot] += weights[i]; });
    } else {
      bins_.sort_in(values, worker.scratch(),
                    [=](std::size_t /*i*/, std::int64_t slot) { ++slots[slot]; });
    }
  }

  EdgesPtr<T> edges_;
  Bins<T> bins_;
  Walk walk_;
  bool weighted_;
  TemporaryPtr result_;
  std::int64_t groups_per_part_;
};

template <class T>
class Binning final : public Algorithm {
 public:
  explicit Binning(std::vector<T> edges)
      : edges_(std::make_shared<std::vector<T>>(std::move(edges))) {}

  [[nodiscard]] Recipe recipe() const override {
    return {"binning", packed(DType::of<T>(), *edges_)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const TemporaryPtr result = plan.temporary(call.shape, call.dtype, call.shape, "histogram");
    const auto add = [&]<class Total>(Total) {
      plan.add(std::make_unique<BinningPass<T, Total>>(
          edges_, walk_cells(plan, call.inputs), call.inputs.size() > 1, result, plan.budget()));
    };
    // Unsigned sums may wrap.
    call.dtype.is_float() ? add(double{}) : add(std::uint64_t{});
    return leaf(result);
  }

 private:
  EdgesPtr<T> edges_;
};

const Restorer kRestorer("binning", [](StoredCall& stored) {
  const auto bin = [&]<class T>(T) {
    return bin_totals(stored.inputs.at(0), stored.inputs.size() > 1 ? stored.inputs[1] : nullptr,
                      stored.settings.take<std::vector<T>>());
  };
  const auto edges = stored.settings.take<DType>();
  if (edges.is_float()) return edges == float32 ? bin(float{}) : bin(double{});
  return edges == int64 ? bin(std::int64_t{}) : bin(std::uint64_t{});
});

}  // namespace

template <class T>
NodePtr bin_totals(const NodePtr& values, const NodePtr& weights, std::vector<T> edges) {
  const Coords shape{std::max<std::int64_t>(std::ssize(edges) - 1, 0)};
  const DType dtype = weights ? weights->dtype() : int64;
  if (values->size() == 0 || shape[0] == 0) return filled(shape, Scalar::zero(dtype));
  std::vector inputs{values};
  if (weights) inputs.push_back(weights);
  return make_node(shape, dtype, std::make_shared<Binning<T>>(std::move(edges)), std::move(inputs));
}

template NodePtr bin_totals(const NodePtr&, const NodePtr&, std::vector<float>);
template NodePtr bin_totals(const NodePtr&, const NodePtr&, std::vector<double>);
template NodePtr bin_totals(const NodePtr&, const NodePtr&, std::vector<std::int64_t>);
template NodePtr bin_totals(const NodePtr&, const NodePtr&, std::vector<std::uint64_t>);

}  // namespace chunkwise::internal
