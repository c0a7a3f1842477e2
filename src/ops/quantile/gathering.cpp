#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "ops/quantile/passes.hpp"
#include "ops/sort/keys.hpp"
#include "plan/shapes/walk.hpp"
#include "runtime/peers.hpp"

namespace chunkwise::internal {

namespace {

/// The positions within a lane that each label has. Without labels there is one group, of all.
class Groups {
 public:
  Groups(std::int64_t length, const std::optional<Reduce::Labels>& labels) : positions_(length) {
    const IndexList numbers = labels ? labels->numbers : IndexList(Run{0, 0, length});
    const auto for_each_label = [&](auto visit) {
      for (const Run& run : numbers.runs()) {
        for (std::int64_t i = 0; i < run.count; ++i) visit(run.at(i));
      }
    };
    starts_.resize(numbers.hull().count + 1);
    for_each_label([&](std::int64_t label) { ++starts_[label + 1]; });
    longest_ = std::ranges::max(starts_);
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::vector<std::int64_t> next = starts_;
    std::int64_t position = 0;
    for_each_label([&](std::int64_t label) { positions_[next[label]++] = position++; });
  }

  [[nodiscard]] std::int64_t size() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] std::int64_t longest() const { return longest_; }
  std::span<const std::int64_t> operator[](std::int64_t group) const {
    return std::span(positions_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
  }

 private:
  std::vector<std::int64_t> positions_;
  std::vector<std::int64_t> starts_;
  std::int64_t longest_;
};

template <class Key>
class Gathering final : public Pass {
 public:
  Gathering(Plan& plan, const Node& node, const QuantileRequest& request)
      : rule_(request.rule),
        axes_(request.axes),
        dtype_(node.inputs().front()->dtype()),
        coding_(dtype_),
        length_(node.inputs().front()->size() / lane_count(node.inputs().front()->shape())),
        groups_(length_, request.labels),
        walk_(walk_lanes(plan, node.inputs().front(), axes_,
                         lanes_per_task(node.inputs().front()->shape(), plan.budget()))),
        result_(plan.temporary(node.shape(), node.dtype(),
                               result_box({walk_.cell, walk_.cell}).shape, "quantiles")) {}

  [[nodiscard]] const TemporaryPtr& result() const { return result_; }

  [[nodiscard]] std::string title() const override {
    return fmt::format("select from whole lanes in cells of {} into {}", to_string(walk_.cell),
                       result_->description());
  }

  [[nodiscard]] Workload workload() const override {
    Workload workload = walk_.workload();
    workload.worker_bytes = (lane_count(walk_.cell) + 2) * lane_bytes() + result_->worker_bytes();
    return workload;
  }

  void run(const Evaluation& evaluation) override {
    result_->open(evaluation, {});
    run_own_share(evaluation, workload(), [&](Worker& worker, std::int64_t task) {
      const std::optional<Box> cell = walk_.enter(worker, task);
      if (!cell) return;
      const Box box = result_box(*cell);
      const auto keys = worker.scratch().take_array<Neighbours>(product(box.shape));
      if (groups_.longest() <= kShortLane) {
        sort_side_by_side(worker, *cell, keys);
      } else {
        select_one_by_one(worker, *cell, keys);
      }
      write(worker, box, keys);
    });
    result_->close();
  }

 private:
  static constexpr std::int64_t kSize = sizeof(Key);
  static constexpr std::int64_t kColumns = KeyKernels<Key>::kColumns;
  /// Up to this length a sorting network, with one lane in each place of a vector, is fastest.
  static constexpr std::int64_t kShortLane = 2048 / kSize;

  [[nodiscard]] std::int64_t lane_count(const Coords& shape) const {
    return product(lane_grid(shape, axes_));
  }

  [[nodiscard]] std::int64_t lane_bytes() const {
    constexpr std::int64_t kBytesPerResult = sizeof(Neighbours) + sizeof(double);
    return length_ * kSize + std::ssize(rule_.q) * groups_.size() * kBytesPerResult;
  }

  [[nodiscard]] std::int64_t lanes_per_task(const Coords& shape, std::int64_t budget) const {
    constexpr std::int64_t kManyTasks = 32;
    const std::int64_t share = lane_count(shape) / kManyTasks * lane_bytes();
    std::int64_t lanes = std::clamp(share, 256 * kKiB, 4 * kMiB) / lane_bytes();
    // Lanes that lie side by side are read a cache line at a time.
    if (!axes_.empty() && !axes_.back()) lanes = std::max(lanes, kColumns);
    lanes =
        std::clamp<std::int64_t>(budget / 8 / lane_bytes(), 1, std::max<std::int64_t>(lanes, 1));
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(lanes)));
  }

  [[nodiscard]] Box result_box(const Box& cell) const {
    Box box{{0}, {std::ssize(rule_.q)}};
    for (int axis = 0; axis < cell.shape.size(); ++axis) {
      box.start.push_back(cell.start[axis]);
      box.shape.push_back(axes_[axis] ? groups_.size() : cell.shape[axis]);
    }
    return box;
  }

  void gather(Worker& worker, const Box& cell, std::span<Key> room, std::int64_t between,
              std::int64_t within) const {
    walk_.expression.evaluate(worker, cell,
                              {reinterpret_cast<std::byte*>(room.data()),
                               lane_strides(cell.shape, axes_, between * kSize, within * kSize)});
  }

  // Both of these fill `keys` by quantile, then by group, then by lane.

  void sort_side_by_side(Worker& worker, const Box& cell, std::span<Neighbours> keys) const {
    const std::int64_t lanes = lane_count(cell.shape);
    // Rows that lie a power of two apart would compete for the same places in the CPU's cache.
    const std::int64_t pitch = lanes % (8 * kColumns) == 0 ? lanes + kColumns : lanes;
    const auto table = worker.scratch().take_array<Key>(length_ * pitch + kColumns);
    const auto sorted = worker.scratch().take_array<Key>(groups_.longest() * kColumns);
    gather(worker, cell, table, 1, pitch);
    std::array<Key, kColumns> nans;
    for (std::int64_t group = 0; group < groups_.size(); ++group) {
      worker.poll();
      const std::span<const std::int64_t> rows = groups_[group];
      for (std::int64_t first = 0; first < lanes; first += kColumns) {
        kernels_.sort_columns(&table[first], pitch, rows, coding_, sorted.data(), nans.data());
        for (std::size_t q = 0; q < rule_.q.size(); ++q) {
          Neighbours* out = &keys[(q * groups_.size() + group) * lanes + first];
          Neighbours ranks;
          for (std::int64_t i = 0; i < std::min(kColumns, lanes - first); ++i) {
            if (i == 0 || nans[i] != nans[i - 1]) ranks = rule_.ranks(q, std::ssize(rows), nans[i]);
            out[i] = {sorted[ranks.below * kColumns + i], sorted[ranks.above * kColumns + i],
                      ranks.fraction};
          }
        }
      }
    }
  }

  void select_one_by_one(Worker& worker, const Box& cell, std::span<Neighbours> keys) const {
    const std::int64_t lanes = lane_count(cell.shape);
    const std::int64_t pitch = length_ + kColumns;
    const auto table = worker.scratch().take_array<Key>(lanes * pitch);
    const auto picked = worker.scratch().take_array<Key>(groups_.longest());
    const auto spare = worker.scratch().take_array<Key>(groups_.longest());
    const auto found = worker.scratch().take_array<Key>(2 * rule_.q.size());
    gather(worker, cell, table, pitch, 1);
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const std::span<Key> whole = table.subspan(lane * pitch, length_);
      for (std::int64_t group = 0; group < groups_.size(); ++group) {
        worker.poll();
        std::span<Key> values = whole;
        if (groups_.size() > 1) {
          values = picked.first(groups_[group].size());
          std::ranges::transform(groups_[group], values.begin(), [&](auto i) { return whole[i]; });
        }
        const std::int64_t nans = kernels_.encode(values, coding_);
        const std::vector<std::int64_t> ranks = rule_.all_ranks(std::ssize(values), nans);
        kernels_.select(values, spare.data(), ranks, found.data());
        const auto key_at = [&](std::int64_t rank) {
          return found[std::ranges::lower_bound(ranks, rank) - ranks.begin()];
        };
        for (std::size_t q = 0; q < rule_.q.size(); ++q) {
          Neighbours pair = rule_.ranks(q, std::ssize(values), nans);
          if (!ranks.empty()) pair = {key_at(pair.below), key_at(pair.above), pair.fraction};
          keys[(q * groups_.size() + group) * lanes + lane] = pair;
        }
      }
    }
  }

  void write(Worker& worker, const Box& box, std::span<const Neighbours> keys) const {
    const std::size_t itemsize = result_->dtype().itemsize();
    std::byte* values = worker.take(box.shape, result_->dtype()).data;
    rule_.interpolate(keys, dtype_, result_->dtype(), values);
    std::vector<bool> outer = axes_;
    outer.insert(outer.begin(), true);
    const auto step = static_cast<std::int64_t>(itemsize);
    const Coords strides =
        lane_strides(box.shape, outer, step, product(lane_grid(box.shape, outer)) * step);
    const Strided out = result_->begin(worker, box);
    copy_strided(out, {values, strides}, box.shape, itemsize);
    result_->end(worker, box, out);
  }

  QuantileRule rule_;
  std::vector<bool> axes_;
  DType dtype_;
  KeyCoding<Key> coding_;
  KeyKernels<Key> kernels_ = KeyKernels<Key>::best();
  std::int64_t length_;
  Groups groups_;
  Walk walk_;
  TemporaryPtr result_;
};

}  // namespace

TemporaryPtr plan_gathered_quantiles(Plan& plan, const Node& node, const QuantileRequest& request) {
  return add_pass_for_keys<Gathering>(plan, node, request);
}

}  // namespace chunkwise::internal
