// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_GROUP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_GROUP_INL
#undef CHUNKWISE_PACK_GROUP_INL
#else
#define CHUNKWISE_PACK_GROUP_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "codec/pack/format.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Word>
using Tag = hn::CappedTag<Word, kRowBytes / sizeof(Word)>;
template <class Word>
using Vec = hn::Vec<Tag<Word>>;

/// The words in one of this target's vectors, and the vectors in a group.
template <class Word>
inline constexpr std::size_t kLanes = hn::MaxLanes(Tag<Word>());
template <class Word>
inline constexpr std::size_t kVectors = kGroupSize / kLanes<Word>;

template <class Word>
using Group = std::array<Vec<Word>, kVectors<Word>>;

template <class Word>
HWY_INLINE Vec<Word> splat(Word word) {
  return hn::Set(Tag<Word>(), word);
}

template <class Word>
HWY_INLINE Vec<Word> load(const Word* from) {
  return hn::LoadU(Tag<Word>(), from);
}

template <class Word>
HWY_INLINE void store(Vec<Word> vector, Word* to) {
  hn::StoreU(vector, Tag<Word>(), to);
}

template <class Word>
HWY_INLINE void load_group(const Word* from, Group<Word>& group) {
  CHUNKWISE_UNROLL
  for (std::size_t v = 0; v < kVectors<Word>; ++v) group[v] = load(from + v * kLanes<Word>);
}

template <class Word>
HWY_INLINE void store_group(const Group<Word>& group, Word* to) {
  CHUNKWISE_UNROLL
  for (std::size_t v = 0; v < kVectors<Word>; ++v) store(group[v], to + v * kLanes<Word>);
}

template <class Word>
using LaneTable = std::array<Word, kLanes<Word>>;

/// Lane `i` of the result is lane `lanes[i]` of `vector`.
template <class Word>
HWY_INLINE Vec<Word> pick(Vec<Word> vector, const LaneTable<Word>& lanes) {
  return hn::TableLookupLanes(vector, hn::IndicesFromVec(Tag<Word>(), load(lanes.data())));
}

/// The part of `mask` that belongs to a group's vector number `v`.
template <class Word>
HWY_INLINE hn::Mask<Tag<Word>> lanes_of(GroupMask mask, std::size_t v) {
  mask >>= v * kLanes<Word>;
  return hn::LoadMaskBits(Tag<Word>(), reinterpret_cast<const std::uint8_t*>(&mask));
}

/// The inverse of `lanes_of`.
template <class Word>
HWY_INLINE GroupMask bits_of(hn::Mask<Tag<Word>> lanes, std::size_t v) {
  std::array<std::uint8_t, 8> bytes;
  hn::StoreMaskBits(Tag<Word>(), lanes, bytes.data());
  std::conditional_t<(kLanes<Word> > 8), std::uint16_t, std::uint8_t> bits;
  std::memcpy(&bits, bytes.data(), sizeof(bits));
  return GroupMask{bits} << (v * kLanes<Word>);
}

/// What the values before `at` suggest for the vector there.
template <Predictor kPredictor, class Word>
HWY_INLINE Vec<Word> predict(const Word* at, Lags lags, Word base) {
  if constexpr (kPredictor == Predictor::Base) return splat(base);
  if constexpr (kPredictor == Predictor::Near) return load(at - lags.near);
  if constexpr (kPredictor == Predictor::Far) return load(at - lags.far);
  if constexpr (kPredictor == Predictor::Both) {
    return load(at - lags.far) - load(at - lags.far - lags.near) + load(at - lags.near);
  }
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
