// Compiled once for each Highway target.
#if defined(CHUNKWISE_OPS_COMPRESS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_OPS_COMPRESS_INL
#undef CHUNKWISE_OPS_COMPRESS_INL
#else
#define CHUNKWISE_OPS_COMPRESS_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The chosen words, at the front of a vector.
template <class D>
HWY_INLINE hn::Vec<D> compressed(D d, hn::Vec<D> words, hn::Mask<D> chosen) {
  if constexpr (HWY_TARGET <= HWY_AVX3 && sizeof(hn::TFromD<D>) == 8) {
    // For these Highway 1.0 copies a table of 2 KiB on each call. For their halves it does not.
    const hn::Repartition<std::int32_t, D> halves;
    const auto both = hn::MaskFromVec(hn::BitCast(halves, hn::VecFromMask(d, chosen)));
    return hn::BitCast(d, hn::Compress(hn::BitCast(halves, words), both));
  } else {
    return hn::Compress(words, chosen);
  }
}

}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
