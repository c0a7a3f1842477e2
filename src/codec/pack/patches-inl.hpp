// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_PATCHES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_PATCHES_INL
#undef CHUNKWISE_PACK_PATCHES_INL
#else
#define CHUNKWISE_PACK_PATCHES_INL
#endif

#include "codec/pack/group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

// `compress` moves the lanes that `bits` marks to the front, and `expand` moves them back. Highway
// 1.0.3 has no Expand, and its Compress is several times slower than these, but for 4-byte words
// with AVX-512.

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

template <class Word>
HWY_INLINE Vec<Word> compress(Vec<Word> vector, GroupMask bits) {
  const auto all = vector.raw;
  return {sizeof(Word) == 4 ? _mm512_mask_compress_epi32(all, static_cast<__mmask16>(bits), all)
                            : _mm512_mask_compress_epi64(all, static_cast<__mmask8>(bits), all)};
}

template <class Word>
HWY_INLINE Vec<Word> expand(Vec<Word> vector, GroupMask bits) {
  return {sizeof(Word) == 4 ? _mm512_maskz_expand_epi32(static_cast<__mmask16>(bits), vector.raw)
                            : _mm512_maskz_expand_epi64(static_cast<__mmask8>(bits), vector.raw)};
}

#else

template <class Word>
struct Moves {
  LaneTable<Word> to_front{};
  LaneTable<Word> back{};
};

template <class Word>
inline constexpr auto kMoves = [] {
  std::array<Moves<Word>, std::size_t{1} << kLanes<Word> > table;
  for (std::size_t bits = 0; bits < table.size(); ++bits) {
    Word marked = 0;
    for (Word lane = 0; lane < kLanes<Word>; ++lane) {
      if ((bits >> lane & 1U) == 0) continue;
      table[bits].to_front[marked] = lane;
      table[bits].back[lane] = marked++;
    }
  }
  return table;
}();

template <class Word>
HWY_INLINE Vec<Word> compress(Vec<Word> vector, GroupMask bits) {
  return pick<Word>(vector, kMoves<Word>[bits].to_front);
}

template <class Word>
HWY_INLINE Vec<Word> expand(Vec<Word> vector, GroupMask bits) {
  return pick<Word>(vector, kMoves<Word>[bits].back);
}

#endif

template <class Word>
inline constexpr GroupMask kOneVector = (GroupMask{1} << kLanes<Word>)-1;

/// Moves the residuals that `mask` marks to `patches`, writing up to a vector past them.
template <class Word>
HWY_INLINE void extract_patches(Group<Word>& residuals, GroupMask mask, Word* patches) {
  CHUNKWISE_UNROLL
  for (auto& vector : residuals) {
    store(compress<Word>(vector, mask & kOneVector<Word>), patches);
    vector = hn::IfThenZeroElse(lanes_of<Word>(mask, 0), vector);
    patches += hwy::PopCount(mask & kOneVector<Word>);
    mask >>= kLanes<Word>;
  }
}

/// Replaces the residuals that `mask` marks by `patches`, reading up to a vector past them.
template <class Word>
HWY_INLINE void apply_patches(Group<Word>& residuals, GroupMask mask, const Word* patches) {
  CHUNKWISE_UNROLL
  for (auto& vector : residuals) {
    const auto expanded = expand<Word>(load(patches), mask & kOneVector<Word>);
    vector = hn::IfThenElse(lanes_of<Word>(mask, 0), expanded, vector);
    patches += hwy::PopCount(mask & kOneVector<Word>);
    mask >>= kLanes<Word>;
  }
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
