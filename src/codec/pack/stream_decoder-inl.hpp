// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_STREAM_DECODER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_STREAM_DECODER_INL
#undef CHUNKWISE_PACK_STREAM_DECODER_INL
#else
#define CHUNKWISE_PACK_STREAM_DECODER_INL
#endif

#include <span>

#include "base/scratch.hpp"
#include "codec/pack/lanes-inl.hpp"
#include "codec/pack/patches-inl.hpp"
#include "codec/pack/restorers-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

/// A stream's two parts, found but not decoded.
struct Stream {
  Stream(Reader& reader, Scratch& scratch) {
    const std::size_t row_count = reader.read<std::uint16_t>();
    const std::size_t control_size = reader.read<std::uint16_t>();
    rows = reader.take(row_count * kRowBytes);
    if (reader.size() < kRowBytes) {
      const MutableBytes padded = scratch.take(rows.size() + kRowBytes);
      std::fill(std::ranges::copy(rows, padded.begin()).out, padded.end(), std::byte{0});
      rows = padded.first(rows.size());
    }
    control = reader.take(control_size);
    for (const ByteView part : {control, rows}) {
      const std::size_t size = std::min(part.size(), kPrefetchBytes);
      for (std::size_t i = 0; i < size; i += kRowBytes) prefetch(part.data(), i);
    }
  }

  /// One more row is readable after these.
  ByteView rows;
  ByteView control;
};

/// Whether a group has fields, no masks, and this predictor.
template <class Word>
HWY_INLINE bool is_plain(Descriptor descriptor, Predictor predictor) {
  // Flags and another predictor show as more bits of `high`.
  const std::size_t high = (descriptor.bits ^ Descriptor::of(0, 0, predictor, 0).bits) >> 6;
  return high < kBits<Word> && high >= descriptor.low();
}

/// Decodes groups while they are plain, at most `most` of them, and returns how many.
/// Most groups are plain. With a loop of their own, all that they need stays in registers.
template <class Item, class Restorer>
HWY_NOINLINE std::size_t decode_plain_groups(const std::byte* descriptors, std::size_t most,
                                             Predictor predictor, const Restorer restore,
                                             LaneReader<WordFor<Item>>& shared_lanes, Item* to) {
  using Word = WordFor<Item>;
  LaneReader<Word> lanes = shared_lanes;
  std::size_t done = 0;
  for (; done < most; ++done, to += kGroupSize) {
    Descriptor descriptor;
    std::memcpy(&descriptor, descriptors + done * sizeof(descriptor), sizeof(descriptor));
    if (HWY_UNLIKELY(!is_plain<Word>(descriptor, predictor))) break;
    Group<Word> residuals;
    lanes.read(residuals, descriptor.low(), descriptor.high());
    restore(residuals, to);
  }
  shared_lanes = lanes;
  return done;
}

/// Gives the residuals of one group after another.
template <class Word>
class ResidualReader {
 public:
  /// A vector past the end of `patches` must be readable.
  ResidualReader(const Stream& stream, std::span<const Word> patches)
      : control_(stream.control), lanes_(stream.rows), patches_(patches) {}

  HWY_INLINE Predictor read(Group<Word>& residuals) {
    if (repeats_ == 0) descriptor_ = control_.read<Descriptor>();
    const unsigned low = descriptor_.low();
    const unsigned high = descriptor_.high();
    if (high >= low) {
      if (high >= kBits<Word>) fail_damaged("a group's fields do not fit");
      lanes_.read(residuals, low, high);
    } else {
      repeats_ = (repeats_ == 0 ? low - high : repeats_) - 1;
      CHUNKWISE_UNROLL
      for (auto& vector : residuals) vector = splat(Word{0});
    }
    if (descriptor_.has(Descriptor::kPatches)) {
      const auto mask = control_.read<GroupMask>();
      const std::size_t count = hwy::PopCount(mask);
      if (count > patches_.size()) fail_damaged("it has too few patches");
      apply_patches(residuals, mask, patches_.data());
      patches_ = patches_.subspan(count);
    }
    if (descriptor_.has(Descriptor::kFlips)) {
      const auto mask = control_.read<GroupMask>();
      CHUNKWISE_UNROLL
      for (std::size_t v = 0; v < kVectors<Word>; ++v) {
        const auto flipped = residuals[v] ^ splat(kTopBit<Word>);
        residuals[v] = hn::IfThenElse(lanes_of<Word>(mask, v), flipped, residuals[v]);
      }
    }
    return descriptor_.predictor();
  }

  /// If the last group was plain, restores up to `most` like it that follow, and returns how many.
  template <class Item, class Restorer>
  HWY_INLINE std::size_t restore_plain(std::size_t most, const Restorer& restore, Item* to) {
    if (!is_plain<Word>(descriptor_, descriptor_.predictor())) return 0;
    most = std::min(most, control_.size() / sizeof(Descriptor));
    // A copy, since this reader would leave the registers if its address were known outside.
    LaneReader<Word> lanes = lanes_;
    const std::size_t done =
        decode_plain_groups(control_.data(), most, descriptor_.predictor(), restore, lanes, to);
    lanes_ = lanes;
    control_.take(done * sizeof(Descriptor));
    return done;
  }

  /// Passes over up to `most` groups like the last, if its residuals are all 0. Returns how many.
  HWY_INLINE std::size_t skip_blank(std::size_t most) {
    if (descriptor_.has(Descriptor::kPatches) || descriptor_.has(Descriptor::kFlips)) return 0;
    const auto skipped = static_cast<unsigned>(std::min<std::size_t>(repeats_, most));
    repeats_ -= skipped;
    return skipped;
  }

  [[nodiscard]] HWY_INLINE bool at_end() const {
    return repeats_ == 0 && control_.at_end() && lanes_.in_last_row() && patches_.empty();
  }

 private:
  Reader control_;
  LaneReader<Word> lanes_;
  std::span<const Word> patches_;
  Descriptor descriptor_;
  unsigned repeats_ = 0;
};

/// Fills `items` with the low bytes of the stream's words, which may be up to 63 more.
template <class Item>
HWY_NOINLINE void decode_stream(const Stream& stream, const Lags lags, const Item base,
                                const std::span<const WordFor<Item>> patches,
                                const std::span<Item> items) {
  using Word = WordFor<Item>;
  ResidualReader<Word> reader(stream, patches);
  const RunningSum<Word> running_sum(lags.near);
  for (std::size_t start = 0; start < items.size();) {
    Group<Word> residuals;
    const Predictor predictor = reader.read(residuals);
    const std::size_t reach = lags.reach(predictor);
    if (start < reach) fail_damaged("a prediction reaches before its page");
    Item* const to = items.data() + start;
    const std::size_t left = items.size() - start;
    start += kGroupSize;
    const auto restore_with = [&](const auto& restore) HWY_ATTR __attribute__((always_inline)) {
      restore(residuals, to);
      start += kGroupSize * reader.restore_plain(left / kGroupSize - 1, restore, to + kGroupSize);
    };
    if (HWY_UNLIKELY(left < kGroupSize)) {
      std::array<Word, kGroupSize> words;
      store_group(residuals, words.data());
      restore_some<Item>(std::span(words).first(left), predictor, lags, base, to);
    } else if (predictor == Predictor::Base) {
      restore_with(LongLagRestorer<Predictor::Base, Item>{{}, base});
      for (std::size_t blank = reader.skip_blank((items.size() - start) / kGroupSize); blank > 0;
           --blank, start += kGroupSize) {
        CHUNKWISE_UNROLL
        for (std::size_t i = 0; i < kGroupSize; i += kLanes<Item>)
          store(splat(base), &items[start + i]);
      }
    } else if (predictor != Predictor::Both && reach >= kLanes<Item>) {
      restore_with(LongLagRestorer<Predictor::Near, Item>{{.near = reach}});
    } else if (predictor != Predictor::Both) {
      // A far lag is never shorter than a vector of words, so it needs no running sum.
      restore_with(ShortLagRestorer<Predictor::Near, Item>{{.near = reach}, running_sum});
    } else if (std::min(lags.near, lags.far) >= kLanes<Item>) {
      restore_with(LongLagRestorer<Predictor::Both, Item>{lags});
    } else {
      restore_with(ShortLagRestorer<Predictor::Both, Item>{lags, running_sum});
    }
  }
  if (!reader.at_end()) fail_damaged("a page holds more than its values need");
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
