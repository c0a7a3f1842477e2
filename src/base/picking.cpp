#include "base/picking.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/dtypes.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/picking.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Larger elements are moved as several words.
using Word = std::int32_t;
constexpr std::int64_t kWord = sizeof(Word);
constexpr int kMostLanes = 16;
using Tag = hn::CappedTag<Word, kMostLanes>;

/// With more loads than this for a vector, moving its elements one by one is as fast.
constexpr int kMostLoads = 4;

template <class Size>
void pick_singly(RowsAt<std::byte> to, RowsAt<const std::byte> from, std::int64_t rows,
                 std::span<const Offsets> elements, Size size) {
  for (; rows > 0; --rows, to.first += to.step, from.first += from.step) {
#pragma GCC unroll 4
    for (const Offsets one : elements) std::memcpy(to.first + one.to, from.first + one.from, size);
  }
}

/// Fills one vector of each row with the words at `places`, which lie within `kLoads` vectors of
/// the source row. No load starts after the word `last_start`.
template <int kLoads>
void pick_vector(RowsAt<std::byte> to, RowsAt<const std::byte> from, std::int64_t rows,
                 const Word* places, Word last_start) {
  const Tag d;
  const auto lanes = static_cast<Word>(hn::Lanes(d));
  const auto wanted = hn::LoadU(d, places);
  for (; rows > 0; --rows, to.first += to.step, from.first += from.step) {
    auto picked = hn::Zero(d);
#pragma GCC unroll 4
    for (int load = 0; load < kLoads; ++load) {
      const Word start = std::min(load * lanes, last_start);
      const auto within = hn::Sub(wanted, hn::Set(d, start));
      const auto moved =
          hn::TableLookupLanes(hn::LoadU(d, reinterpret_cast<const Word*>(from.first) + start),
                               hn::IndicesFromVec(d, hn::And(within, hn::Set(d, lanes - 1))));
      picked = load == 0 ? moved : hn::IfThenElse(hn::Lt(within, hn::Zero(d)), picked, moved);
    }
    hn::StoreU(picked, d, reinterpret_cast<Word*>(to.first));
  }
}

void pick_columns_simd(RowsAt<std::byte> to, RowsAt<const std::byte> from, std::int64_t rows,
                       std::span<const Offsets> elements, std::size_t itemsize) {
  const auto singly_from = [&](std::int64_t first) {
    visit_size(itemsize,
               [&](auto size) { pick_singly(to, from, rows, elements.subspan(first), size); });
  };
  constexpr std::int64_t kFewRows = 4;
  const auto item = static_cast<std::int64_t>(itemsize);
  const auto vector = static_cast<std::int64_t>(hn::Lanes(Tag())) * kWord;
  const std::int64_t at_once = vector / item;
  const std::int64_t columns = std::ssize(elements);
  if (item % kWord != 0 || vector % item != 0 || columns < at_once || rows < kFewRows) {
    return singly_from(0);
  }
  const auto [least, greatest] = std::ranges::minmax(elements, {}, &Offsets::from);
  const std::int64_t last_start = greatest.from + item - vector;
  if (last_start < least.from) return singly_from(0);

  for (std::int64_t next = 0; next < columns; next += at_once) {
    // The last vector overlaps the one before.
    const std::int64_t first = std::min(next, columns - at_once);
    const std::span some = elements.subspan(first, at_once);
    const auto [low, high] = std::ranges::minmax(some, {}, &Offsets::from);
    const std::int64_t start = std::min(low.from, last_start);
    const std::int64_t loads = (high.from + item - start + vector - 1) / vector;
    bool suits = loads <= kMostLoads && (last_start - start) % kWord == 0;
    std::array<Word, kMostLanes> places{};
    for (std::int64_t i = 0, word = 0; i < at_once && suits; ++i) {
      const std::int64_t offset = some[i].from - start;
      suits = offset % kWord == 0 && some[i].to == some[0].to + i * item;
      for (std::int64_t byte = 0; byte < item; byte += kWord) {
        places[word++] = static_cast<Word>((offset + byte) / kWord);
      }
    }
    if (!suits) return singly_from(first);
    constexpr std::array kPicks{pick_vector<1>, pick_vector<2>, pick_vector<3>, pick_vector<4>};
    kPicks[loads - 1]({to.first + some[0].to, to.step}, {from.first + start, from.step}, rows,
                      places.data(),
                      static_cast<Word>(std::min(last_start - start, loads * vector) / kWord));
  }
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(pick_columns_simd);

void pick_columns(RowsAt<std::byte> to, RowsAt<const std::byte> from, std::int64_t rows,
                  std::span<const Offsets> elements, std::size_t itemsize) {
  HWY_DYNAMIC_DISPATCH(pick_columns_simd)(to, from, rows, elements, itemsize);
}

}  // namespace chunkwise::internal
#endif
