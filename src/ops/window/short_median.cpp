// Each lane's window is kept sorted. A step passes over all of it, but with no branch and for a
// vector of lanes at once, which beats any search until the window is some hundreds long.

#include <limits>

#include "ops/window/strips.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/window/short_median.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;

/// NaN sorts last, as infinity, and is not counted. `sorted` has room for a window and one row
/// more.
template <class T>
HWY_NOINLINE void slide(const Table<const T> in, const Table<T> out, std::int64_t rows,
                        std::int64_t window, std::int64_t min_count, T* HWY_RESTRICT sorted) {
  const Tag<T> d;
  const hn::RebindToSigned<Tag<T>> places;
  const std::int64_t lanes = hn::Lanes(d);
  const auto infinity = hn::Set(d, std::numeric_limits<T>::infinity());
  const auto one = hn::Set(d, 1);
  std::fill_n(sorted, (window + 1) * lanes, std::numeric_limits<T>::infinity());
  auto count = hn::Zero(d);
  for (std::int64_t row = 0; row < rows; ++row) {
    auto entering = hn::LoadU(d, in.data + row * in.row_step);
    auto leaving = row < window ? hn::Set(d, std::numeric_limits<T>::quiet_NaN())
                                : hn::LoadU(d, in.data + (row - window) * in.row_step);
    count = hn::Add(count, hn::IfThenElseZero(hn::Eq(entering, entering), one));
    count = hn::Sub(count, hn::IfThenElseZero(hn::Eq(leaving, leaving), one));
    entering = hn::IfThenElse(hn::Eq(entering, entering), entering, infinity);
    leaving = hn::IfThenElse(hn::Eq(leaving, leaving), leaving, infinity);

    auto kept_before = hn::Neg(infinity);
    auto here = hn::Load(d, sorted);
    const std::int64_t filled = std::min(window, row + 1);
#pragma GCC unroll 4
    for (std::int64_t place = 0; place < filled; ++place) {
      const auto next = hn::Load(d, sorted + (place + 1) * lanes);
      const auto kept = hn::IfThenElse(hn::Lt(here, leaving), here, next);
      hn::Store(hn::Max(kept_before, hn::Min(kept, entering)), d, sorted + place * lanes);
      kept_before = kept;
      here = next;
    }
    if (row < window - 1) continue;

    const auto half = hn::Set(d, 0.5);
    const auto at = [&](auto place) HWY_ATTR {
      const auto offset = hn::MulAdd(hn::Floor(place), hn::Set(d, lanes), hn::Iota(d, 0));
      return hn::GatherIndex(d, sorted, hn::ConvertTo(places, offset));
    };
    const auto lower = at(hn::Mul(hn::Max(hn::Sub(count, one), hn::Zero(d)), half));
    const auto upper = at(hn::Mul(count, half));
    const auto median =
        hn::IfThenElse(hn::Eq(lower, upper), lower, hn::Mul(hn::Add(lower, upper), half));
    // Adding 0 makes both zeros one, since their order is open.
    hn::StoreU(hn::IfThenElse(hn::Lt(count, hn::Set(d, static_cast<T>(min_count))),
                              hn::Set(d, std::numeric_limits<T>::quiet_NaN()),
                              hn::Add(median, hn::Zero(d))),
               d, out.data + (row - window + 1) * out.row_step);
  }
}

template <class T>
bool slide_as(const WindowBox& box, int axis) {
  constexpr std::int64_t kLongestForEachLane = 48;
  const std::int64_t lanes = hn::Lanes(Tag<T>());
  const std::int64_t window = box.rule.window[axis];
  const Tables<const T> in(reinterpret_cast<const T*>(box.values), box.shape, axis);
  if (window > kLongestForEachLane * lanes || !goes_in_strips(in.count * in.width, in.rows))
    return false;
  Coords shape = box.shape;
  shape[axis] -= window - 1;
  T* sorted = box.scratch.take_array<T>((window + 1) * lanes).data();
  for_each_strip(in, Tables<T>(reinterpret_cast<T*>(box.results), shape, axis), lanes, box.scratch,
                 [&](const Table<const T>& from, const Table<T>& to) {
                   slide<T>(from, to, in.rows, window, box.rule.min_count, sorted);
                 });
  return true;
}

bool slide_along(const WindowBox& box, int axis) {
  return box.dtype == float32 ? slide_as<float>(box, axis) : slide_as<double>(box, axis);
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

namespace {
HWY_EXPORT(slide_along);
}  // namespace

bool slide_short_medians(const WindowBox& box) {
  return box.rule.long_axes() == 1 &&
         HWY_DYNAMIC_DISPATCH(slide_along)(box, box.rule.longest_axis());
}

}  // namespace chunkwise::internal
#endif
