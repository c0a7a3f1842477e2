// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_HOLES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_HOLES_INL
#undef CHUNKWISE_PACK_HOLES_INL
#else
#define CHUNKWISE_PACK_HOLES_INL
#endif

#include <span>

#include "codec/pack/planner-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

template <class Word>
void find_holes(std::span<const Word> words, Word hole, std::span<GroupMask> holes) {
  const Word* at = words.data();
  for (GroupMask& result : holes) {
    GroupMask mask = 0;
    CHUNKWISE_UNROLL
    for (std::size_t v = 0; v < kVectors<Word>; ++v, at += kLanes<Word>) {
      mask |= bits_of<Word>(load(at) == splat(hole), v);
    }
    result = mask;
  }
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
std::byte* write_holes(Word hole, std::span<const GroupMask> holes, std::byte* to,
                       const std::byte* limit) {
  const std::size_t code_bytes = (holes.size() + 3) / 4;
  if (to + sizeof(hole) + code_bytes > limit) return nullptr;
  put(to, hole);
  std::byte* const codes = to;
  to = std::fill_n(codes, code_bytes, std::byte{0});
  GroupMask latest = 0;
  for (std::size_t group = 0; group < holes.size(); ++group) {
    const GroupMask mask = holes[group];
    if (mask == 0) continue;
    HoleCode code = mask == kWholeGroup ? HoleCode::All : HoleCode::Same;
    if (code == HoleCode::Same && mask != latest) {
      code = HoleCode::New;
      latest = mask;
      put(to, mask);
      if (to > limit) return nullptr;
    }
    codes[group / 4] |= std::byte(code) << group % 4 * 2;
  }
  return to;
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
