#include "array/codec_trial.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

/// Sample blocks, and what codecs make of them.
class Trial {
 public:
  Trial(const ArrayGeometry& geometry, const BlockSampler& sample, const CodecMaker& make_codec,
        std::int64_t wanted)
      : layout_{geometry.block_shape, geometry.dtype}, make_codec_(make_codec) {
    const Coords grid = grid_shape(geometry.shape, geometry.block_shape);
    const std::int64_t blocks = sample ? product(grid) : 0;
    // Steps of the golden ratio spread evenly and fall in step with no axis of the grid.
    constexpr double kStep = 0.6180339887498949;
    constexpr std::int64_t kTriesEach = 8;
    std::vector<std::int64_t> seen;
    MutableBytes values;
    for (std::int64_t i = 0;
         i < kTriesEach * wanted && std::ssize(seen) < blocks && std::ssize(samples_) < wanted;
         ++i) {
      const double fraction = std::fmod(0.5 + kStep * static_cast<double>(i), 1.0);
      const auto number = static_cast<std::int64_t>(fraction * static_cast<double>(blocks));
      if (std::ranges::count(seen, number) != 0) continue;
      seen.push_back(number);
      if (values.empty()) values = scratch_.take(layout_.bytes());
      sample(unravel(number, grid), values);
      // Such blocks are not stored.
      if (!holds_only(values, geometry.fill_value))
        samples_.emplace_back(std::exchange(values, {}));
    }
  }

  [[nodiscard]] bool empty() const { return samples_.empty(); }

  double size_with(const std::string& name) {
    const CodecPtr codec = make_codec_(name);
    const Scratch::Frame frame(scratch_);
    const MutableBytes encoded = scratch_.take(codec->max_encoded_size(layout_));
    std::size_t size = 0;
    for (const ByteView values : samples_)
      size += codec->encode(layout_, values, encoded, scratch_);
    return static_cast<double>(size);
  }

 private:
  BlockLayout layout_;
  const CodecMaker& make_codec_;
  Scratch scratch_;
  std::vector<ByteView> samples_;
};

}  // namespace

std::string try_codecs(const ArrayGeometry& geometry, Favor favor, Place place,
                       const BlockSampler& sample, const CodecMaker& make_codec) {
  std::vector<std::string> names;
  if (place == Place::Memory) names.emplace_back("pack");
  const char* base = favor == Favor::Speed ? "lz4" : favor == Favor::Size ? "zstd:7" : "zstd:1";
  for (const char* filter : {"", ",bitshuffle", ",noshuffle"})
    names.push_back(base + std::string(filter));
  Trial trial(geometry, sample, make_codec, 4);
  if (trial.empty()) return names.front();
  return std::ranges::min(names, {},
                          [&](const std::string& name) { return trial.size_with(name); });
}

}  // namespace chunkwise::internal
