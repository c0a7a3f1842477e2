// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_STREAM_DECODER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_STREAM_DECODER_INL
#undef CHUNKWISE_PACK_STREAM_DECODER_INL
#else
#define CHUNKWISE_PACK_STREAM_DECODER_INL
#endif

#include <span>

#include "codec/pack/lanes-inl.hpp"
#include "codec/pack/patches-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

/// Undoes a lag shorter than a vector, where a value depends on others in its own vector.
template <class Word>
class RunningSum {
 public:
  explicit RunningSum(std::size_t lag) {
    if (lag >= kN) return;
    for (std::size_t lane = 0; lane < kN; ++lane) {
      carried_[lane] = static_cast<Word>(kN - lag + lane % lag);
      for (std::size_t step = 0; step < kSteps; ++step) {
        const bool inside = lane >= lag << step;
        sources_[step][lane] = inside ? static_cast<Word>(lane - (lag << step)) : 0;
        inside_[step][lane] = inside ? ~Word{0} : 0;
      }
    }
  }

  /// Each value is its difference plus the value one lag earlier.
  HWY_INLINE Vec<Word> operator()(Vec<Word> differences, Vec<Word> previous) const {
    CHUNKWISE_UNROLL
    for (std::size_t step = 0; step < kSteps; ++step) {
      differences += pick(differences, sources_[step]) & load(inside_[step].data());
    }
    return differences + pick(previous, carried_);
  }

 private:
  static constexpr std::size_t kN = kLanes<Word>;
  static constexpr std::size_t kSteps = std::countr_zero(kN);
  using Table = LaneTable<Word>;

  Table carried_{};
  std::array<Table, kSteps> sources_{};
  std::array<Table, kSteps> inside_{};
};

template <Predictor kPredictor, class Word>
HWY_INLINE void add_prediction(const Group<Word>& residuals, Lags lags, Word base, Word* to) {
  CHUNKWISE_UNROLL
  for (std::size_t v = 0; v < kVectors<Word>; ++v, to += kLanes<Word>) {
    store(residuals[v] + predict<kPredictor>(to, lags, base), to);
  }
}

template <class Word>
HWY_INLINE void add_short_prediction(const Group<Word>& residuals, bool with_far, Lags lags,
                                     const RunningSum<Word>& running_sum, Word* to) {
  auto values = load(to - kLanes<Word>);
  CHUNKWISE_UNROLL
  for (std::size_t v = 0; v < kVectors<Word>; ++v, to += kLanes<Word>) {
    auto differences = residuals[v];
    if (with_far) differences += load(to - lags.far) - load(to - lags.far - lags.near);
    values = running_sum(differences, values);
    store(values, to);
  }
}

/// A stream's two parts, found but not decoded.
struct Stream {
  explicit Stream(Reader& reader) {
    const std::size_t row_count = reader.read<std::uint16_t>();
    const std::size_t control_size = reader.read<std::uint16_t>();
    rows = reader.take(row_count * kRowBytes);
    control = reader.take(control_size);
    for (const ByteView part : {control, rows}) {
      const std::size_t size = std::min(part.size(), kPrefetchBytes);
      for (std::size_t i = 0; i < size; i += kRowBytes) prefetch(part.data(), i);
    }
  }

  ByteView rows;
  ByteView control;
};

/// Fills `words`, a whole number of groups. A vector past the end of `patches` must be readable.
template <class Word>
HWY_NOINLINE void decode_stream(const Stream& stream, const Lags lags, const Word base,
                                std::span<const Word> patches, const std::span<Word> words) {
  Reader control(stream.control);
  LaneReader<Word> lanes(stream.rows);
  const RunningSum<Word> running_sum(lags.near);
  const bool near_is_short = lags.near < kLanes<Word>;
  Descriptor descriptor;
  unsigned repeats = 0;

  for (std::size_t start = 0; start < words.size(); start += kGroupSize) {
    Group<Word> residuals;
    if (HWY_LIKELY(repeats == 0)) descriptor = control.read<Descriptor>();
    if (HWY_LIKELY(descriptor.high() >= descriptor.low())) {
      lanes.read(residuals, descriptor.low(), descriptor.high());
    } else {
      repeats = (repeats == 0 ? descriptor.low() - descriptor.high() : repeats) - 1;
      CHUNKWISE_UNROLL
      for (auto& vector : residuals) vector = splat(Word{0});
    }

    if (HWY_UNLIKELY(descriptor.has(Descriptor::kPatches))) {
      const auto mask = control.read<GroupMask>();
      const std::size_t count = hwy::PopCount(mask);
      if (count > patches.size()) fail_damaged("it has too few patches");
      apply_patches(residuals, mask, patches.data());
      patches = patches.subspan(count);
    }
    if (HWY_UNLIKELY(descriptor.has(Descriptor::kFlips))) {
      const auto mask = control.read<GroupMask>();
      CHUNKWISE_UNROLL
      for (std::size_t v = 0; v < kVectors<Word>; ++v) {
        const auto flipped = residuals[v] ^ splat(kTopBit<Word>);
        residuals[v] = hn::IfThenElse(lanes_of<Word>(mask, v), flipped, residuals[v]);
      }
    }

    const Predictor predictor = descriptor.predictor();
    if (HWY_UNLIKELY(start < lags.near + lags.far) && start < lags.reach(predictor)) {
      fail_damaged("a prediction reaches before its page");
    }
    Word* to = words.data() + start;
    if (predictor == Predictor::Base) {
      add_prediction<Predictor::Base>(residuals, lags, base, to);
    } else if (predictor == Predictor::Far) {
      add_prediction<Predictor::Far>(residuals, lags, base, to);
    } else if (near_is_short) {
      add_short_prediction(residuals, predictor == Predictor::Both, lags, running_sum, to);
    } else if (predictor == Predictor::Near) {
      add_prediction<Predictor::Near>(residuals, lags, base, to);
    } else {
      add_prediction<Predictor::Both>(residuals, lags, base, to);
    }
  }
  if (repeats != 0 || !control.at_end() || !lanes.in_last_row() || !patches.empty()) {
    fail_damaged("a page holds more than its values need");
  }
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
