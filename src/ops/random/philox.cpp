#include "ops/random/philox.hpp"

#include <Random123/philox.h>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/random/philox.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

/// Fills as many whole vectors of blocks as fit, and returns the number of blocks.
std::int64_t fill_vectors([[maybe_unused]] const std::array<std::uint32_t, 2>& key,
                          [[maybe_unused]] const Run& positions,
                          [[maybe_unused]] std::uint64_t upper_counter,
                          [[maybe_unused]] std::uint64_t* out) {
  std::int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  namespace hn = hwy::HWY_NAMESPACE;
  // Each word is the lower half of a 64-bit lane. The upper half is junk, which `MulEven` ignores.
  const hn::ScalableTag<std::uint64_t> wide;
  const hn::ScalableTag<std::uint32_t> narrow;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(wide));
  const auto lower = hn::Set(wide, UINT32_MAX);
  HWY_ALIGN std::array<std::uint64_t, hn::MaxLanes(wide)> first{};
  for (std::int64_t lane = 0; lane < std::min(lanes, positions.count); ++lane) {
    first[lane] = positions.at(lane);
  }
  auto position = hn::Load(wide, first.data());
  const auto step = hn::Set(wide, static_cast<std::uint64_t>(positions.step) * lanes);
  const auto [key0, key1] = key;
  for (const std::int64_t count = positions.count; done + lanes <= count; done += lanes) {
    auto x0 = position;
    auto x1 = hn::ShiftRight<32>(position);
    auto x2 = hn::Set(wide, upper_counter);
    auto x3 = hn::ShiftRight<32>(x2);
#pragma GCC unroll 10
    for (std::uint32_t i = 0; i < 10; ++i) {
      const auto p0 = hn::MulEven(hn::BitCast(narrow, x0), hn::Set(narrow, PHILOX_M4x32_0));
      const auto p1 = hn::MulEven(hn::BitCast(narrow, x2), hn::Set(narrow, PHILOX_M4x32_1));
      x0 = hn::Xor3(hn::ShiftRight<32>(p1), x1, hn::Set(wide, key0 + i * PHILOX_W32_0));
      x2 = hn::Xor3(hn::ShiftRight<32>(p0), x3, hn::Set(wide, key1 + i * PHILOX_W32_1));
      x1 = p1;
      x3 = p0;
    }
    hn::StoreInterleaved2(hn::OrAnd(hn::ShiftLeft<32>(x1), x0, lower),
                          hn::OrAnd(hn::ShiftLeft<32>(x3), x2, lower), wide, out + 2 * done);
    position = hn::Add(position, step);
  }
#endif
  return done;
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

namespace {

HWY_EXPORT(fill_vectors);

std::uint32_t lower_half(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t upper_half(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32U); }

}  // namespace

Philox::Philox(std::uint64_t seed, std::uint64_t draw)
    : key_{lower_half(seed), upper_half(seed)}, tag_(0) {
  const Block derived = at(static_cast<std::int64_t>(draw), 0);
  key_ = {derived[0], derived[1]};
  tag_ = derived[2];
}

Philox::Block Philox::at(std::int64_t position, std::uint32_t round) const {
  const auto words = r123::Philox4x32()({{lower_half(position), upper_half(position), round, tag_}},
                                        {{key_[0], key_[1]}});
  return {words[0], words[1], words[2], words[3]};
}

void Philox::fill(const Run& positions, std::uint32_t round, Block* out) const {
  std::int64_t done = HWY_DYNAMIC_DISPATCH(fill_vectors)(
      key_, positions, (std::uint64_t{tag_} << 32U) | round, reinterpret_cast<std::uint64_t*>(out));
  for (; done < positions.count; ++done) out[done] = at(positions.at(done), round);
}

}  // namespace chunkwise::internal
#endif
