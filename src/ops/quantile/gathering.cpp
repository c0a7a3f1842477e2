#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "ops/quantile/quantile.hpp"
#include "ops/sort/keys.hpp"
#include "plan/shapes/lane.hpp"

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
class Gathering {
 public:
  Gathering(const PlannedCall& call, const QuantileRequest& request)
      : rule_(request.rule),
        dtype_(call.inputs.front()->dtype()),
        result_type_(call.dtype),
        coding_(dtype_),
        length_(call.inputs.front()->size() /
                product(lane_grid(call.inputs.front()->shape(), request.axes))),
        groups_(length_, request.labels) {}

  [[nodiscard]] std::int64_t lane_bytes() const {
    constexpr std::int64_t kBytesPerResult = sizeof(Neighbours) + sizeof(double);
    return length_ * kSize + std::ssize(rule_.q) * groups_.size() * kBytesPerResult;
  }

  [[nodiscard]] Strided run(const LaneBatch& batch) const {
    const Coords& shape = batch.result_shape;
    const auto keys = batch.worker.scratch().take_array<Neighbours>(product(shape));
    const std::int64_t lanes = product(lane_grid(batch.box.shape, batch.axes));
    if (groups_.longest() <= kShortLane) {
      sort_side_by_side(batch, lanes, keys);
    } else {
      select_one_by_one(batch, lanes, keys);
    }
    std::byte* values = batch.worker.take(shape, result_type_).data;
    rule_.interpolate(keys, dtype_, result_type_, values);
    std::vector<bool> outer = batch.axes;
    outer.insert(outer.begin(), true);
    const std::int64_t step = byte_size({}, result_type_);
    return {values, lane_strides(shape, outer, step, lanes * step)};
  }

 private:
  static constexpr std::int64_t kSize = sizeof(Key);
  static constexpr std::int64_t kColumns = KeyKernels<Key>::kColumns;
  /// Up to this length a sorting network, with one lane in each place of a vector, is fastest.
  static constexpr std::int64_t kShortLane = 2048 / kSize;

  // Both of these fill `keys` by quantile, then by group, then by lane.

  void sort_side_by_side(const LaneBatch& batch, std::int64_t lanes,
                         std::span<Neighbours> keys) const {
    Worker& worker = batch.worker;
    // Rows that lie a power of two apart would compete for the same places in the CPU's cache.
    const std::int64_t pitch = lanes % (8 * kColumns) == 0 ? lanes + kColumns : lanes;
    const auto table = worker.scratch().take_array<Key>(length_ * pitch + kColumns);
    const auto sorted = worker.scratch().take_array<Key>(groups_.longest() * kColumns);
    batch.gather(0, table.data(), kSize, pitch * kSize);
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

  void select_one_by_one(const LaneBatch& batch, std::int64_t lanes,
                         std::span<Neighbours> keys) const {
    Worker& worker = batch.worker;
    const std::int64_t pitch = length_ + kColumns;
    const auto table = worker.scratch().take_array<Key>(lanes * pitch);
    const auto picked = worker.scratch().take_array<Key>(groups_.longest());
    const auto spare = worker.scratch().take_array<Key>(groups_.longest());
    const auto found = worker.scratch().take_array<Key>(2 * rule_.q.size());
    batch.gather(0, table.data(), pitch * kSize, kSize);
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

  QuantileRule rule_;
  DType dtype_;
  DType result_type_;
  KeyCoding<Key> coding_;
  KeyKernels<Key> kernels_ = KeyKernels<Key>::best();
  std::int64_t length_;
  Groups groups_;
};

}  // namespace

PlannedPtr plan_gathered_quantiles(Plan& plan, const PlannedCall& call,
                                   const QuantileRequest& request) {
  const auto loop = [&]<class Key>(Key) {
    const auto gathering = std::make_shared<const Gathering<Key>>(call, request);
    const std::int64_t bytes = gathering->lane_bytes();
    return LaneLoop{"quantiles", request.axes, bytes,
                    [bytes](std::int64_t lanes) { return (lanes + 2) * bytes; },
                    [gathering](const LaneBatch& batch) { return gathering->run(batch); }};
  };
  const bool is_narrow = call.inputs.front()->dtype().itemsize() == 4;
  return plan_lanes(plan, call, is_narrow ? loop(std::int32_t{}) : loop(std::int64_t{}));
}

}  // namespace chunkwise::internal
