#include "ops/index/flagged.hpp"

#include <cstring>

#include "base/dtypes.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/index/flagged.cpp"
#include <hwy/foreach_target.h>
#include "ops/compress-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

/// Works while a whole vector fits, and returns how many values it has read and kept.
template <class Word>
std::pair<std::int64_t, std::int64_t> keep_words(std::byte* to, const std::byte* values,
                                                 const std::byte* flags, std::int64_t count) {
  const hn::ScalableTag<Word> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  const hn::Rebind<std::int32_t, decltype(d)> narrow;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  std::int64_t read = 0;
  std::int64_t kept = 0;
  for (; kept + lanes <= count; read += lanes) {
    const auto some = hn::PromoteTo(
        narrow, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(flags) + read));
    hn::Mask<decltype(d)> chosen;
    if constexpr (sizeof(Word) == 8) {
      chosen = hn::Gt(hn::PromoteTo(d, some), hn::Zero(d));
    } else {
      chosen = hn::Gt(some, hn::Zero(d));
    }
    hn::StoreU(compressed(d, hn::LoadU(d, reinterpret_cast<const Word*>(values) + read), chosen), d,
               reinterpret_cast<Word*>(to) + kept);
    kept += static_cast<std::int64_t>(hn::CountTrue(d, chosen));
  }
  return {read, kept};
}

void keep_flagged_simd(std::byte* to, const std::byte* values, const std::byte* flags,
                       std::int64_t count, std::size_t itemsize) {
  std::pair<std::int64_t, std::int64_t> done;
  if (itemsize == 4) done = keep_words<std::int32_t>(to, values, flags, count);
  if (itemsize == 8) done = keep_words<std::int64_t>(to, values, flags, count);
  // There is no branch, as masks are noisy.
  visit_size(itemsize, [=](auto size) {
    for (auto [read, kept] = done; kept < count; ++read) {
      std::memcpy(to + kept * size, values + read * size, size);
      kept += static_cast<std::int64_t>(flags[read]);
    }
  });
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(keep_flagged_simd);

void keep_flagged(std::byte* to, const std::byte* values, const std::byte* flags,
                  std::int64_t count, std::size_t itemsize) {
  HWY_DYNAMIC_DISPATCH(keep_flagged_simd)(to, values, flags, count, itemsize);
}

}  // namespace chunkwise::internal
#endif
