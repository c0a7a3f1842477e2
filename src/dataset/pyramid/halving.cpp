#include "dataset/pyramid/halving.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <tuple>
#include <type_traits>

#include "base/dtypes.hpp"

// Every box counts as two pixels from each of two or four rows. One that is smaller, at an edge or
// because an axis is not halved, repeats its pixels, which changes neither its mean nor its mode.

namespace chunkwise::internal {

namespace {

/// Adds `term(i)` for `Count` numbers from `First`, in pairs, so that equal floats add up exactly.
template <int Count, int First = 0, class Term>
auto sum_of(Term term) {
  if constexpr (Count == 1) {
    return term(First);
  } else {
    return sum_of<Count / 2, First>(term) + sum_of<Count / 2, First + Count / 2>(term);
  }
}

/// An integer of twice the size and the same signedness, which holds a sum of eight `T`.
template <class T>
using Wide = std::tuple_element_t<
    std::countr_zero(sizeof(T)),
    std::conditional_t<std::is_signed_v<T>,
                       std::tuple<std::int16_t, std::int32_t, std::int64_t, __int128>,
                       std::tuple<std::uint16_t, std::uint32_t, std::uint64_t, unsigned __int128>>>;

template <class T, int Count>
T rounded_mean(Wide<T> sum) {
  constexpr int kShift = std::countr_zero(unsigned{Count});
  return static_cast<T>(static_cast<Wide<T>>(sum + (Count / 2 - 1) + (sum >> kShift & 1)) >>
                        kShift);
}

/// Loads the two as one number, which spares vector code the shuffles that would part them.
template <class T>
Wide<T> sum_of_pair(const T* pair) {
  constexpr int kBits = 8 * sizeof(T);
  // GCC vectorises no loop that has a memcpy.
  struct [[gnu::packed, gnu::may_alias]] Unaligned {
    Wide<T> value;
  };
  const Wide<T> both = reinterpret_cast<const Unaligned*>(pair)->value;
  return static_cast<Wide<T>>((static_cast<Wide<T>>(both << kBits) >> kBits) + (both >> kBits));
}

template <class T, int Count, class Pixel>
T mean_of(Pixel pixel) {
  if constexpr (std::is_floating_point_v<T>) {
    // Each is divided first, so that the sum cannot overflow.
    const double sum = sum_of<Count>([&](int i) {
      const double value = pixel(i);
      return (std::isnan(value) ? 0.0 : value) / Count;
    });
    const double present = sum_of<Count>([&](int i) { return std::isnan(pixel(i)) ? 0.0 : 1.0; });
    return static_cast<T>(sum / (present / Count));
  } else {
    return rounded_mean<T, Count>(sum_of<Count>([&](int i) { return Wide<T>{pixel(i)}; }));
  }
}

template <class T, int Count, class Pixel>
T mode_of(Pixel pixel) {
  T mode = pixel(0);
  const auto count_of = [&](T value) {
    return sum_of<Count>([&](int i) { return pixel(i) == value ? 1 : 0; });
  };
  int most = count_of(mode);
  for (int i = 1; i < Count && most <= Count / 2; ++i) {
    const T value = pixel(i);
    const int count = count_of(value);
    if (count < most || (count == most && value >= mode)) continue;
    mode = value;
    most = count;
  }
  return mode;
}

template <class T, int Rows, Summary How>
void halve_row(T* out, const std::array<const T*, Rows>& rows, std::int64_t length,
               std::int64_t factor) {
  const auto summary_at = [&](std::int64_t left, std::int64_t right) {
    const auto pixel = [&](int i) { return rows[i / 2][i % 2 == 0 ? left : right]; };
    if constexpr (How == Summary::Mean) {
      return mean_of<T, 2 * Rows>(pixel);
    } else {
      return mode_of<T, 2 * Rows>(pixel);
    }
  };
  const std::int64_t pairs = factor == 2 ? length / 2 : 0;
  if constexpr (How == Summary::Mean && std::is_integral_v<T>) {
    const T* const first = rows[0];
    const T* const second = rows[1];
    const T* const third = rows[Rows - 2];
    const T* const fourth = rows[Rows - 1];
#pragma omp simd
    for (std::int64_t i = 0; i < pairs; ++i) {
      Wide<T> sum = sum_of_pair(first + 2 * i) + sum_of_pair(second + 2 * i);
      if (Rows == 4) sum += sum_of_pair(third + 2 * i) + sum_of_pair(fourth + 2 * i);
      out[i] = rounded_mean<T, 2 * Rows>(sum);
    }
  } else {
#pragma omp simd if (simd : How == Summary::Mean)
    for (std::int64_t i = 0; i < pairs; ++i) out[i] = summary_at(2 * i, 2 * i + 1);
  }
  for (std::int64_t i = 2 * pairs; i < length; ++i) out[i - pairs] = summary_at(i, i);
}

template <class T, int Rows, Summary How>
[[gnu::flatten]] void halve_planes(const Strided& to, const Strided& from, const Coords& shape,
                                   const Coords& factors) {
  const int x = shape.size() - 1;
  const int y = x - 1;
  const int z = x - 2;
  // From a box's first pixel to its last along an axis, in bytes.
  const auto reach = [&](int axis, std::int64_t first) {
    return factors[axis] == 2 && first + 1 < shape[axis] ? from.strides[axis] : 0;
  };
  Coords planes = grid_shape(shape, factors);
  planes[y] = planes[x] = 1;
  Coords plane(shape.size(), 0);
  do {
    Coords first = plane;
    if (Rows == 4) first[z] *= 2;
    const std::int64_t behind = Rows == 4 ? reach(z, first[z]) : 0;
    const std::byte* in = from.at(first).data;
    std::byte* out = to.at(plane).data;
    for (std::int64_t row = 0; row < shape[y]; row += factors[y], out += to.strides[y]) {
      const std::int64_t below = reach(y, row);
      std::array<const T*, Rows> rows{};
#pragma GCC unroll 4
      for (int i = 0; i < Rows; ++i) {
        rows[i] =
            reinterpret_cast<const T*>(in + row * from.strides[y] + i % 2 * below + i / 2 * behind);
      }
      halve_row<T, Rows, How>(reinterpret_cast<T*>(out), rows, shape[x], factors[x]);
    }
  } while (advance(plane, planes));
}

template <class T, Summary How>
void halve_as(const Strided& to, const Strided& from, const Coords& shape, const Coords& factors) {
  const bool halves_z = shape.size() > 2 && factors[shape.size() - 3] == 2;
  (halves_z ? halve_planes<T, 4, How> : halve_planes<T, 2, How>)(to, from, shape, factors);
}

}  // namespace

void halve(const Strided& to, const Strided& from, const Coords& shape, const Coords& factors,
           DType dtype, Summary summary) {
  visit_dtype(dtype, [&]<class T>(T) {
    if constexpr (std::is_same_v<T, bool>) {
      refuse_dtype("a pyramid", dtype);
    } else if constexpr (std::is_floating_point_v<T>) {
      halve_as<T, Summary::Mean>(to, from, shape, factors);
    } else {
      (summary == Summary::Mean ? halve_as<T, Summary::Mean>
                                : halve_as<T, Summary::Mode>)(to, from, shape, factors);
    }
  });
}

}  // namespace chunkwise::internal
