#include "array/codec_trial.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "array/block_grid.hpp"
#include "base/dtypes.hpp"
#include "base/threads/workers.hpp"
#include "chunkwise/config.hpp"

namespace chunkwise::internal {

namespace {

/// A compressor, and the factor by which its slowness counts against its size.
struct Contender {
  const char* name;
  double handicap;
};

struct Contest {
  /// Each is tried with each filter. The last serves when there are no values to go by.
  std::vector<Contender> contenders;
  std::int64_t most_samples;
};

/// pack, which is ten times as fast as any of these, has a handicap of 1.
Contest contest_for(Favor favor) {
  if (favor == Favor::Speed) return {{{"lz4", 2}}, 4};
  if (favor == Favor::Balance) return {{{"lz4", 1.15}, {"zstd:1", 1.3}}, 8};
  return {{{"zstd:7", 1.01}}, 64};
}

/// Five times as slow as the level before it, so it is tried last and on few samples.
constexpr Contender kFinalist{"zstd:9", 1.035};

struct FilterTrait {
  const char* suffix;
  bool on_disk;
  /// How much larger than the best it may be in the contest, and still be worth the final. The top
  /// level gains most on unshuffled values.
  double reach;
};

constexpr std::array<FilterTrait, 4> kFilters{{
    {"", true, 1.08},
    {",bitshuffle", true, 1.05},
    {",noshuffle", true, 1.35},
    {",delta", false, 1.05},
}};

/// The start of a block, if the whole is too large to try codecs on.
BlockLayout leading_part(BlockLayout layout, std::int64_t most_bytes) {
  for (std::int64_t& extent : layout.shape) {
    const auto bytes = static_cast<std::int64_t>(layout.bytes());
    extent = std::clamp<std::int64_t>(most_bytes / (bytes / extent), 1, extent);
  }
  return layout;
}

using Sizes = std::vector<std::size_t>;

double total(const Sizes& sizes) {
  return static_cast<double>(std::reduce(sizes.begin(), sizes.end()));
}

/// Sample blocks, and what codecs make of them.
class Trial {
 public:
  Trial(const ArrayGeometry& geometry, const CodecMaker& make_codec,
        std::int64_t sample_bytes = kMiB)
      : geometry_(geometry),
        layout_(leading_part(block_layout(geometry), sample_bytes)),
        make_codec_(make_codec) {}

  /// Takes more blocks where they hold little, as a field that is mostly masked does.
  void gather(const BlockSampler& sample, std::int64_t most_samples) {
    constexpr std::size_t kEnoughEncodedBytes = 320 * kKiB;
    constexpr std::size_t kLeastSamples = 3;
    // Steps of the golden ratio spread evenly and fall in step with no axis of the grid.
    constexpr double kStep = 0.6180339887498949;
    const Coords grid = grid_shape(geometry_.shape, geometry_.block_shape);
    const std::int64_t blocks = product(grid);
    const CodecPtr gauge = make_codec_("pack");
    const Scratch::Frame frame(scratch_);
    const MutableBytes block = scratch_.take(block_layout(geometry_).bytes());
    const ByteView values = block.first(layout_.bytes());
    std::vector<std::int64_t> seen;
    std::size_t encoded_bytes = 0;
    for (int i = 0; i < 32 + 2 * most_samples && std::ssize(seen) < blocks; ++i) {
      const double fraction = std::fmod(0.5 + kStep * i, 1.0);
      const auto number = static_cast<std::int64_t>(fraction * static_cast<double>(blocks));
      if (std::ranges::count(seen, number) != 0) continue;
      seen.push_back(number);
      sample(unravel(number, grid), block);
      // Such blocks are not stored.
      if (holds_only(values, geometry_.fill_value)) continue;
      samples_.emplace_back(values.begin(), values.end());
      encoded_bytes += encoded_size(*gauge, values, scratch_);
      const bool enough = encoded_bytes >= kEnoughEncodedBytes && samples_.size() >= kLeastSamples;
      if (enough || std::ssize(samples_) == most_samples) return;
    }
  }

  [[nodiscard]] bool has_samples() const { return !samples_.empty(); }
  [[nodiscard]] const std::string& winner() const { return winner_; }

  /// Returns the size of each sample with this codec.
  Sizes enter(const std::string& name, double handicap) {
    Sizes sizes = encoded_sizes(name, samples_.size());
    record(name, total(sizes) * handicap);
    return sizes;
  }

  /// Estimates the size from what the codec gains, on a few samples, over one that gave `known`.
  void enter_briefly(const std::string& name, double handicap, const Sizes& known) {
    constexpr std::size_t kEnoughEncodedBytes = 40 * kKiB;
    std::size_t count = 0;
    std::size_t before = 0;
    while (count < samples_.size() && before < kEnoughEncodedBytes) before += known[count++];
    const double after = total(encoded_sizes(name, count));
    record(name, total(known) * after / static_cast<double>(before) * handicap);
  }

  [[nodiscard]] double best_score() const { return best_score_; }

 private:
  void record(const std::string& name, double score) {
    if (!winner_.empty() && score >= best_score_) return;
    winner_ = name;
    best_score_ = score;
  }

  std::size_t encoded_size(const Codec& codec, ByteView values, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    return codec.encode(layout_, values, scratch.take(codec.max_encoded_size(layout_)), scratch);
  }

  /// Of the first `count` samples, on all workers.
  [[nodiscard]] Sizes encoded_sizes(const std::string& name, std::size_t count) const {
    const CodecPtr codec = make_codec_(name);
    Sizes sizes(count);
    for_each_on_workers(count, config().threads, [&](std::size_t i, Scratch& scratch) {
      sizes[i] = encoded_size(*codec, samples_[i], scratch);
    });
    return sizes;
  }

  const ArrayGeometry& geometry_;
  BlockLayout layout_;
  const CodecMaker& make_codec_;
  Scratch scratch_;
  std::vector<Bytes> samples_;
  std::string winner_;
  double best_score_ = 0;
};

}  // namespace

std::optional<std::string> faster_than_plain_zstd(const ArrayGeometry& geometry,
                                                  const BlockSampler& sample,
                                                  const CodecMaker& make_codec) {
  // zstd looks back 2 MiB, and a shorter sample would not show what it gains by that.
  Trial trial(geometry, make_codec, 3 * kMiB);
  trial.gather(sample, 4);
  if (!trial.has_samples()) return std::nullopt;
  const double usual = total(trial.enter("plain-zstd:3", 1));
  for (const char* name : {"lz4", "zstd:1", "plain-zstd:1"}) {
    if (total(trial.enter(name, 1)) <= usual) return name;
  }
  return std::nullopt;
}

std::string try_codecs(const ArrayGeometry& geometry, Favor favor, Place place,
                       const BlockSampler& sample, const CodecMaker& make_codec) {
  const Contest contest = contest_for(favor);
  Trial trial(geometry, make_codec);
  // The codecs for strings take no filter, and their sizes have no bound.
  if (sample && geometry.dtype != string_) trial.gather(sample, contest.most_samples);
  if (!trial.has_samples()) {
    return place == Place::Memory && favor != Favor::Size ? "pack" : contest.contenders.back().name;
  }
  if (place == Place::Memory) trial.enter("pack", 1);
  std::vector<std::pair<FilterTrait, Sizes>> results;
  for (const auto& [name, handicap] : contest.contenders) {
    for (const FilterTrait& filter : kFilters) {
      const bool has_deltas = place == Place::Memory && is_word_size(geometry.dtype.itemsize());
      if (!filter.on_disk && !has_deltas) continue;
      results.emplace_back(filter, trial.enter(std::string(name) + filter.suffix, handicap));
    }
  }
  const double best = trial.best_score();
  for (const auto& [filter, sizes] : results) {
    if (favor != Favor::Size || total(sizes) > best * filter.reach) continue;
    trial.enter_briefly(std::string(kFinalist.name) + filter.suffix, kFinalist.handicap, sizes);
  }
  return trial.winner();
}

}  // namespace chunkwise::internal
