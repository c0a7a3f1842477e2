// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_GROUP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_GROUP_INL
#undef CHUNKWISE_PACK_GROUP_INL
#else
#define CHUNKWISE_PACK_GROUP_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <span>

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

/// On ARM, the constructor of a plain array is compiled for no target and cannot make vectors.
template <class Word, std::size_t kCount>
struct Vectors : std::array<Vec<Word>, kCount> {
#if HWY_ARCH_ARM
  HWY_INLINE Vectors() : std::array<Vec<Word>, kCount>{} {}
#endif
};

template <class Word>
using Group = Vectors<Word, kVectors<Word>>;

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

/// As many items as a vector has words, each widened to one.
template <class Item>
HWY_INLINE Vec<WordFor<Item>> load_words(const Item* from) {
  using Word = WordFor<Item>;
  const auto items = hn::LoadU(hn::Rebind<Item, Tag<Word>>(), from);
  if constexpr (sizeof(Item) == sizeof(Word)) {
    return items;
  } else {
    return hn::BitCast(Tag<Word>(), hn::PromoteTo(hn::RebindToSigned<Tag<Word>>(), items));
  }
}

/// The inverse of `load_words`.
template <class Item>
HWY_INLINE void store_words(Vec<WordFor<Item>> words, Item* to) {
  if constexpr (sizeof(Item) == sizeof(WordFor<Item>)) {
    store(words, to);
  } else {
    const hn::Rebind<Item, Tag<WordFor<Item>>> items;
    hn::StoreU(hn::TruncateTo(items, words), items, to);
  }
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

/// Calls `edit` with the group of `items` at `start`: in place, or in a copy if it is cut short.
template <class Item, class Edit>
HWY_INLINE void edit_group(std::span<Item> items, std::size_t start, Edit edit) {
  if (HWY_LIKELY(start + kGroupSize <= items.size())) {
    edit(&items[start]);
    return;
  }
  std::array<Item, kGroupSize> padded{};
  std::ranges::copy(items.subspan(start), padded.begin());
  edit(padded.data());
  std::copy_n(padded.begin(), items.size() - start, &items[start]);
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
  hwy::UnsignedFromSize<(kLanes<Word> + 7) / 8> bits;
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
