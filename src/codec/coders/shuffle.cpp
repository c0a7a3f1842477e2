#include "codec/coders/shuffle.hpp"

#include <algorithm>
#include <cstdint>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/coders/shuffle.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Both functions move whole vectors of items, and return how many items that was.

std::size_t shuffle_vectors([[maybe_unused]] const std::uint8_t* items,
                            [[maybe_unused]] std::uint8_t* planes,
                            [[maybe_unused]] std::size_t count,
                            [[maybe_unused]] std::size_t itemsize) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<std::uint8_t> d;
  const std::size_t lanes = hn::Lanes(d);
  using Vector = hn::Vec<decltype(d)>;
  for (; itemsize == 2 && i + lanes <= count; i += lanes) {
    Vector a, b;
    hn::LoadInterleaved2(d, items + 2 * i, a, b);
    hn::StoreU(a, d, planes + i);
    hn::StoreU(b, d, planes + count + i);
  }
  for (; itemsize == 4 && i + lanes <= count; i += lanes) {
    Vector a, b, c, e;
    hn::LoadInterleaved4(d, items + 4 * i, a, b, c, e);
    hn::StoreU(a, d, planes + i);
    hn::StoreU(b, d, planes + count + i);
    hn::StoreU(c, d, planes + 2 * count + i);
    hn::StoreU(e, d, planes + 3 * count + i);
  }
  for (; itemsize == 8 && i + lanes <= count; i += lanes) {
    // Each of these holds byte k and byte k + 4 of half of the items, in turns.
    Vector a0, b0, c0, e0, a1, b1, c1, e1;
    hn::LoadInterleaved4(d, items + 8 * i, a0, b0, c0, e0);
    hn::LoadInterleaved4(d, items + 8 * i + 4 * lanes, a1, b1, c1, e1);
    const auto store = [&](std::size_t k, Vector first, Vector second) HWY_ATTR {
      hn::StoreU(hn::ConcatEven(d, second, first), d, planes + k * count + i);
      hn::StoreU(hn::ConcatOdd(d, second, first), d, planes + (k + 4) * count + i);
    };
    store(0, a0, a1);
    store(1, b0, b1);
    store(2, c0, c1);
    store(3, e0, e1);
  }
#endif
  return i;
}

std::size_t unshuffle_vectors([[maybe_unused]] const std::uint8_t* planes,
                              [[maybe_unused]] std::uint8_t* items,
                              [[maybe_unused]] std::size_t count,
                              [[maybe_unused]] std::size_t itemsize) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<std::uint8_t> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto plane = [&](std::size_t k) HWY_ATTR { return hn::LoadU(d, planes + k * count + i); };
  for (; itemsize == 2 && i + lanes <= count; i += lanes) {
    hn::StoreInterleaved2(plane(0), plane(1), d, items + 2 * i);
  }
  for (; itemsize == 4 && i + lanes <= count; i += lanes) {
    hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), d, items + 4 * i);
  }
  const hn::Half<decltype(d)> half;
  const hn::Repartition<std::uint16_t, decltype(d)> wide;
  const auto pair = [&](std::size_t k) HWY_ATTR {
    const auto low = hn::PromoteTo(wide, hn::LoadU(half, planes + k * count + i));
    const auto high = hn::PromoteTo(wide, hn::LoadU(half, planes + (k + 4) * count + i));
    return hn::BitCast(d, hn::Or(low, hn::ShiftLeft<8>(high)));
  };
  for (; itemsize == 8 && i + lanes / 2 <= count; i += lanes / 2) {
    hn::StoreInterleaved4(pair(0), pair(1), pair(2), pair(3), d, items + 8 * i);
  }
#endif
  return i;
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(shuffle_vectors);
HWY_EXPORT(unshuffle_vectors);

void shuffle_bytes(ByteView items, MutableBytes planes, std::size_t itemsize) {
  const std::size_t count = items.size() / itemsize;
  std::size_t i = HWY_DYNAMIC_DISPATCH(shuffle_vectors)(
      reinterpret_cast<const std::uint8_t*>(items.data()),
      reinterpret_cast<std::uint8_t*>(planes.data()), count, itemsize);
  for (; i < count; ++i) {
    for (std::size_t k = 0; k < itemsize; ++k) planes[k * count + i] = items[i * itemsize + k];
  }
  std::ranges::copy(items.subspan(count * itemsize), planes.data() + count * itemsize);
}

void unshuffle_bytes(ByteView planes, MutableBytes items, std::size_t itemsize) {
  const std::size_t count = items.size() / itemsize;
  std::size_t i = HWY_DYNAMIC_DISPATCH(unshuffle_vectors)(
      reinterpret_cast<const std::uint8_t*>(planes.data()),
      reinterpret_cast<std::uint8_t*>(items.data()), count, itemsize);
  for (; i < count; ++i) {
    for (std::size_t k = 0; k < itemsize; ++k) items[i * itemsize + k] = planes[k * count + i];
  }
  std::ranges::copy(planes.subspan(count * itemsize), items.data() + count * itemsize);
}

}  // namespace chunkwise::internal
#endif
