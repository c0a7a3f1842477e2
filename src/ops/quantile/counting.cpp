#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <list>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/packing.hpp"
#include "chunkwise/error.hpp"
#include "ops/quantile/quantile.hpp"
#include "ops/sort/keys.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/shapes/walk.hpp"
#include "runtime/peers.hpp"

namespace chunkwise::internal {

namespace {

/// A range of one lane's keys that is known to hold some wanted ranks.
template <class Key>
struct Bracket {
  using Offset = std::make_unsigned_t<Key>;

  std::int64_t lane;
  Key low;
  Key high;
  /// How many of the lane's keys lie below the range, and how many in it.
  std::int64_t before;
  std::int64_t count;
  std::vector<std::int64_t> ranks{};

  [[nodiscard]] Offset offset_of(Key key) const {
    return static_cast<Offset>(key) - static_cast<Offset>(low);
  }
  [[nodiscard]] Key at(Offset offset) const {
    return static_cast<Key>(static_cast<Offset>(low) + std::min(offset, offset_of(high)));
  }
  /// Shifting an offset by this gives its bin, out of at most 2^bits.
  [[nodiscard]] int shift(int bits) const {
    return std::max(static_cast<int>(std::bit_width(offset_of(high))) - bits, 0);
  }
};

/// What a round has seen in one bracket: the keys if they are few, and else their histogram.
template <class Key>
struct Tally {
  std::vector<Key> keys;
  std::vector<std::int64_t> bins;
  Key least = std::numeric_limits<Key>::max();
  Key most = std::numeric_limits<Key>::min();
  std::int64_t nans = 0;

  static auto fields(auto& self) {
    return std::tie(self.keys, self.bins, self.least, self.most, self.nans);
  }

  void count(std::span<const Key> inside, const Bracket<Key>& bracket, int bits) {
    const Bracket<Key> range{0, bracket.low, bracket.high, 0, 0};
    const int shift = range.shift(bits);
    bins.resize((range.offset_of(range.high) >> shift) + 1);
    std::int64_t* counts = bins.data();
    auto [low, high] = std::pair(least, most);
    for (const Key key : inside) {
      ++counts[range.offset_of(key) >> shift];
      low = std::min(low, key);
      high = std::max(high, key);
    }
    least = low;
    most = high;
  }

  void merge(const Tally& other) {
    keys.insert(keys.end(), other.keys.begin(), other.keys.end());
    bins.resize(std::max(bins.size(), other.bins.size()));
    std::ranges::transform(other.bins, bins, bins.begin(), std::plus());
    least = std::min(least, other.least);
    most = std::max(most, other.most);
    nans += other.nans;
  }
};

/// What all ranks have seen together, for each of them.
template <class Key>
std::vector<Tally<Key>> pooled(Peers& peers, std::vector<Tally<Key>> tallies) {
  using Tallies = std::vector<Tally<Key>>;
  const auto add = [&](ByteView bytes) {
    const auto others = Unpacker(bytes).take<Tallies>();
    for (std::size_t i = 0; i < tallies.size(); ++i) tallies[i].merge(others.at(i));
  };
  const Bytes all = peers.broadcast(peers.reduce(add, [&] { return packed(tallies); }));
  tallies.clear();
  return Unpacker(all).take<Tallies>();
}

template <class Key>
class Counting final : public Pass {
 public:
  Counting(Plan& plan, const PlannedCall& call, const QuantileRequest& request, TemporaryPtr result)
      : rule_(request.rule),
        axes_(request.axes),
        dtype_(call.inputs.front()->dtype()),
        lanes_(lane_grid(call.inputs.front()->shape(), axes_)),
        length_(call.inputs.front()->size() / product(lanes_)),
        tally_bytes_(std::min(plan.budget() / 8, 16 * kMiB)),
        walk_(walk_cells(plan, call.inputs)),
        result_(std::move(result)) {}

  [[nodiscard]] std::string title() const override {
    return fmt::format("count values in a few rounds, each of which reads them, into {}",
                       result_->description());
  }

  [[nodiscard]] Workload workload() const override {
    Workload workload = walk_.workload();
    workload.worker_bytes = tally_bytes_ + 3 * byte_size(walk_.cell, dtype_);
    workload.shared_bytes = tally_bytes_;
    return workload;
  }

  void run(const Evaluation& evaluation) override {
    for (std::int64_t lane = 0; lane < product(lanes_); ++lane) {
      brackets_.push_back(
          {lane, std::numeric_limits<Key>::min(), std::numeric_limits<Key>::max(), 0, length_});
    }
    // The number of rounds is not known, so each stands for half of the progress that is left.
    Evaluation round = evaluation;
    std::int64_t left = walk_.bytes;
    double share = 0.5;
    round.config.progress = [&](Progress progress) {
      const auto done = static_cast<std::int64_t>(static_cast<double>(progress.bytes_done) * share);
      progress.bytes_done = walk_.bytes - left + done;
      if (evaluation.config.progress) evaluation.config.progress(progress);
    };
    for (; !brackets_.empty(); share /= 2) {
      run_round(round);
      left -= static_cast<std::int64_t>(static_cast<double>(walk_.bytes) * share);
    }
    write(evaluation);
  }

 private:
  using Tallies = std::vector<Tally<Key>>;

  void run_round(const Evaluation& evaluation) {
    const std::int64_t bytes = tally_bytes_ / std::ssize(brackets_);
    const auto affordable_bins = static_cast<std::size_t>(bytes) / sizeof(std::int64_t);
    bits_ = std::clamp(static_cast<int>(std::bit_width(affordable_bins)) - 1, 4, 16);
    few_keys_ = bytes / 2 / std::int64_t{sizeof(Key)};

    // A task counts into any tallies that are free, since whole numbers add up in any order.
    std::mutex mutex;
    std::list<Tallies> free;
    run_own_share(evaluation, workload(), [&](Worker& worker, std::int64_t task) {
      const std::optional<Box> cell = walk_.enter(worker, task);
      if (!cell) return;
      std::list<Tallies> own;
      std::unique_lock lock(mutex);
      if (!free.empty()) own.splice(own.begin(), free, free.begin());
      lock.unlock();
      if (own.empty()) own.emplace_back(brackets_.size());
      count_cell(worker, *cell, own.front());
      lock.lock();
      free.splice(free.begin(), own);
    });

    std::vector<Bracket<Key>> brackets = std::exchange(brackets_, {});
    Tallies sums(brackets.size());
    for (std::size_t i = 0; i < brackets.size(); ++i) {
      for (Tallies& tallies : free) sums[i].merge(std::exchange(tallies[i], {}));
    }
    if (evaluation.peers != nullptr) sums = pooled(*evaluation.peers, std::move(sums));
    for (std::size_t i = 0; i < brackets.size(); ++i) {
      Tally<Key>& tally = sums[i];
      if (std::ssize(nans_) < product(lanes_)) {
        nans_.push_back(tally.nans);
        brackets[i].ranks = rule_.all_ranks(length_, tally.nans);
      }
      close_in(brackets[i], tally);
    }
  }

  void count_cell(Worker& worker, const Box& cell, Tallies& tallies) const {
    constexpr std::ptrdiff_t kBracketsPerSieve = 16;
    const Coords lanes = lane_grid(cell.shape, axes_);
    const std::int64_t length = product(cell.shape) / product(lanes);
    const auto values = worker.scratch().take_array<Key>(product(cell.shape));
    Key* sieved = worker.scratch().take_array<Key>(length).data();
    Key* room = worker.scratch().take_array<Key>(length).data();
    walk_.expression.evaluate(worker, cell,
                              {reinterpret_cast<std::byte*>(values.data()),
                               lane_strides(cell.shape, axes_, length * sizeof(Key), sizeof(Key))});
    const Coords steps = lane_strides(lanes_, axes_, 1, 0);
    for (std::int64_t i = 0; i < product(lanes); ++i) {
      const std::int64_t lane = dot(cell.start, steps) + dot(unravel(i, lanes), steps);
      auto [next, end] = std::ranges::equal_range(brackets_, lane, {}, &Bracket<Key>::lane);
      const std::span<Key> keys = values.subspan(i * length, length);
      if (next == end) continue;
      tallies[next - brackets_.begin()].nans += kernels_.encode(keys, coding_);
      while (next != end) {
        const auto last = next + std::min(kBracketsPerSieve, end - next) - 1;
        const auto near = kernels_.keep_between(keys, next->low, last->high, sieved);
        for (const bool alone = next == last; next <= last; ++next) {
          const auto inside =
              alone ? near : kernels_.keep_between(near, next->low, next->high, room);
          Tally<Key>& tally = tallies[next - brackets_.begin()];
          if (next->count <= few_keys_) {
            tally.keys.insert(tally.keys.end(), inside.begin(), inside.end());
          } else {
            tally.count(inside, *next, bits_);
          }
        }
      }
    }
  }

  /// Finds the bracket's keys, or narrower brackets for the next round.
  void close_in(const Bracket<Key>& bracket, Tally<Key>& tally) {
    using Offset = typename Bracket<Key>::Offset;
    if (std::reduce(tally.bins.begin(), tally.bins.end(), std::ssize(tally.keys)) !=
        bracket.count) {
      throw ValueError(
          "an array's values changed between the reads that its quantiles take; compute it first");
    }
    if (!tally.keys.empty()) {
      std::vector<std::int64_t> ranks = bracket.ranks;
      for (std::int64_t& rank : ranks) rank -= bracket.before;
      std::vector<Key> spare(tally.keys.size());
      std::vector<Key> keys(ranks.size());
      kernels_.select(tally.keys, spare.data(), ranks, keys.data());
      for (std::size_t i = 0; i < keys.size(); ++i)
        found_[{bracket.lane, bracket.ranks[i]}] = keys[i];
      return;
    }
    const int shift = bracket.shift(bits_);
    std::int64_t before = bracket.before;
    auto rank = bracket.ranks.begin();
    for (Offset bin = 0; rank != bracket.ranks.end(); before += tally.bins[bin++]) {
      if (*rank >= before + tally.bins[bin]) continue;
      const auto end = std::lower_bound(rank, bracket.ranks.end(), before + tally.bins[bin]);
      const Key low = std::max(bracket.at(bin << shift), tally.least);
      const Key high = std::min(bracket.at(((bin + 1) << shift) - 1), tally.most);
      if (low != high) {
        brackets_.push_back({bracket.lane, low, high, before, tally.bins[bin], {rank, end}});
      } else {
        std::for_each(rank, end, [&](std::int64_t own) { found_[{bracket.lane, own}] = low; });
      }
      rank = end;
    }
  }

  void write(const Evaluation& evaluation) {
    std::vector<Neighbours> keys;
    for (std::size_t q = 0; q < rule_.q.size(); ++q) {
      for (std::int64_t lane = 0; lane < product(lanes_); ++lane) {
        const Neighbours ranks = rule_.ranks(q, length_, nans_[lane]);
        keys.push_back({found_[{lane, ranks.below}], found_[{lane, ranks.above}], ranks.fraction});
      }
    }
    const auto fill = [&](std::byte* out) {
      rule_.interpolate(keys, dtype_, result_->dtype(), out);
    };
    result_->write_whole(evaluation, fill, walk_.bytes);
  }

  QuantileRule rule_;
  std::vector<bool> axes_;
  DType dtype_;
  KeyCoding<Key> coding_{dtype_};
  KeyKernels<Key> kernels_ = KeyKernels<Key>::best();
  Coords lanes_;
  std::int64_t length_;
  std::int64_t tally_bytes_;
  Walk walk_;
  TemporaryPtr result_;

  /// Those of the running round, by lane and then in increasing order.
  std::vector<Bracket<Key>> brackets_;
  int bits_ = 0;
  std::int64_t few_keys_ = 0;
  /// For each lane, from the first round on.
  std::vector<std::int64_t> nans_;
  /// By lane and rank.
  std::map<std::pair<std::int64_t, std::int64_t>, Key> found_;
};

}  // namespace

PlannedPtr plan_counted_quantiles(Plan& plan, const PlannedCall& call,
                                  const QuantileRequest& request) {
  const TemporaryPtr result = plan.temporary(call.shape, call.dtype, call.shape, "quantiles");
  if (call.inputs.front()->dtype().itemsize() == 4) {
    plan.add(std::make_unique<Counting<std::int32_t>>(plan, call, request, result));
  } else {
    plan.add(std::make_unique<Counting<std::int64_t>>(plan, call, request, result));
  }
  return leaf(result);
}

}  // namespace chunkwise::internal
