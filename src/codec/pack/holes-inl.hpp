// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_HOLES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_HOLES_INL
#undef CHUNKWISE_PACK_HOLES_INL
#else
#define CHUNKWISE_PACK_HOLES_INL
#endif

#include <numeric>
#include <optional>
#include <span>

#include "codec/pack/planner-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

/// Where the group at `at` has the value `wanted`.
template <class Word>
HWY_INLINE GroupMask places_of(Word wanted, const Word* at) {
  GroupMask mask = 0;
  CHUNKWISE_UNROLL
  for (std::size_t v = 0; v < kVectors<Word>; ++v, at += kLanes<Word>) {
    mask |= bits_of<Word>(load(at) == splat(wanted), v);
  }
  return mask;
}

template <class Word>
void find_holes(std::span<const Word> words, Word hole, std::span<GroupMask> holes) {
  for (std::size_t i = 0; i < holes.size(); ++i) holes[i] = places_of(hole, &words[i * kGroupSize]);
}

/// A NaN in one of that many evenly spread groups of floats. Gaps that are too rare for a `Sample`
/// would each cost several patches, and rule out a scaling.
template <class Word>
std::optional<Word> find_nan(std::span<const Word> words, std::size_t trials) {
  const hn::RebindToFloat<Tag<Word>> floats;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    const Word* at = &words[words.size() / kGroupSize * trial / trials * kGroupSize];
    GroupMask nans = 0;
    CHUNKWISE_UNROLL
    for (std::size_t v = 0; v < kVectors<Word>; ++v) {
      const auto is_nan = hn::IsNaN(hn::BitCast(floats, load(at + v * kLanes<Word>)));
      nans |= bits_of<Word>(hn::RebindMask(Tag<Word>(), is_nan), v);
    }
    if (nans != 0) return at[std::countr_zero(nans)];
  }
  return std::nullopt;
}

template <Predictor kPredictor, class Word>
HWY_INLINE void fill_group(const Word* from, GroupMask mask, const Plan<Word>& plan, Word* to) {
  const Lags lags = plan.lags;
  const bool uses_near = kPredictor == Predictor::Near || kPredictor == Predictor::Both;
  if (uses_near && lags.near < kLanes<Word>) {
    for (std::size_t i = 0; i < kGroupSize; ++i, ++to) {
      Word prediction = *(to - lags.near);
      if (kPredictor == Predictor::Both)
        prediction += *(to - lags.far) - *(to - lags.far - lags.near);
      *to = (mask >> i & 1U) != 0 ? prediction : from[i];
    }
    return;
  }
  CHUNKWISE_UNROLL
  for (std::size_t v = 0; v < kVectors<Word>; ++v, from += kLanes<Word>, to += kLanes<Word>) {
    const auto prediction = predict<kPredictor>(to, lags, plan.base);
    store(hn::IfThenElse(lanes_of<Word>(mask, v), prediction, load(from)), to);
  }
}

/// Copies the page with each hole replaced by its prediction, which makes its residual zero and
/// leaves a likely value for its neighbours. A group of nothing but holes takes the base.
template <class Word>
void fill_holes(const Page<Word>& page, const Plan<Word> plan, Word* filled) {
  for (std::size_t start = 0; start < page.words.size(); start += kGroupSize) {
    const GroupMask mask = page.holes[start / kGroupSize];
    const Word* from = &page.words[start];
    Word* to = filled + start;
    switch (mask == 0 || mask == kWholeGroup ? Predictor::Base : plan.predictor_at(start)) {
      case Predictor::Base:
        fill_group<Predictor::Base>(from, mask, plan, to);
        break;
      case Predictor::Near:
        fill_group<Predictor::Near>(from, mask, plan, to);
        break;
      case Predictor::Far:
        fill_group<Predictor::Far>(from, mask, plan, to);
        break;
      case Predictor::Both:
        fill_group<Predictor::Both>(from, mask, plan, to);
        break;
    }
  }
}

/// Returns the end of what it wrote, or null if that would pass `limit`.
template <class Word>
std::byte* write_holes(Word hole, std::span<const GroupMask> holes, const Strides& strides,
                       std::byte* to, const std::byte* limit) {
  // A coast stays where it is along the slowest axis.
  const std::size_t stride = strides.values[strides.size - 1];
  const std::size_t period = stride / std::gcd(stride, kGroupSize);
  const std::size_t code_bytes = (holes.size() + 3) / 4;
  if (to + sizeof(hole) + sizeof(std::uint16_t) + code_bytes > limit) return nullptr;
  put(to, hole);
  put(to, static_cast<std::uint16_t>(period));
  std::byte* const codes = to;
  to += code_bytes;
  unsigned four_codes = 0;
  for (std::size_t group = 0; group < holes.size(); ++group) {
    const GroupMask mask = holes[group];
    // No branches: a coast defeats their prediction.
    const unsigned mixed = mask + 1 > 1;
    const unsigned repeats = mixed & (mask == (group >= period ? holes[group - period] : 0));
    const unsigned code = 2 * mixed + repeats + (mask == kWholeGroup);
    static_assert(HoleCode{1} == HoleCode::All && HoleCode{3} == HoleCode::Same);
    std::memcpy(to, &mask, sizeof(mask));
    to += (mixed - repeats) * sizeof(mask);
    if (to > limit) return nullptr;
    four_codes = (group % 4 == 0 ? 0 : four_codes) | code << group % 4 * 2;
    codes[group / 4] = std::byte(four_codes);
  }
  return to;
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
