#include "ops/group/lane_sums.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/group/lane_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

// The compiler's vectors have the same width on every CPU, and so the sums have the same bits.
using Floats = float __attribute__((vector_size(32)));
using Counts = std::int32_t __attribute__((vector_size(32)));
using Doubles = double __attribute__((vector_size(32)));

constexpr std::int64_t kWidth = LaneSums::kWidth;

struct Square {
  Floats rows[kWidth];  // NOLINT(modernize-avoid-c-arrays): a template would drop the attribute
};

HWY_INLINE void transpose(Square& square) {
  Floats* r = square.rows;
  Square other;
  Floats* t = other.rows;
#pragma GCC unroll 4
  for (int i = 0; i < kWidth; i += 2) {
    t[i] = __builtin_shufflevector(r[i], r[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
    t[i + 1] = __builtin_shufflevector(r[i], r[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
  }
#pragma GCC unroll 4
  for (int i = 0; i < kWidth; i += 2) {
    const int from = i / 4 * 4 + i / 2 % 2;
    r[i] = __builtin_shufflevector(t[from], t[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    r[i + 1] = __builtin_shufflevector(t[from], t[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  }
#pragma GCC unroll 4
  for (int i = 0; i < kWidth / 2; ++i) {
    const Floats low = __builtin_shufflevector(r[i], r[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
    r[i + 4] = __builtin_shufflevector(r[i], r[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    r[i] = low;
  }
}

HWY_INLINE void add_to(double* totals, const Doubles& more) {
  Doubles sum;
  std::memcpy(&sum, totals, sizeof(sum));
  sum += more;
  std::memcpy(totals, &sum, sizeof(sum));
}

/// The sums of a run of one label. They stay in registers, so that no addition waits for a store.
template <bool counts, bool skips_nan>
struct RunSums {
  Doubles low{};
  Doubles high{};
  Counts terms{};

  HWY_INLINE void add(const Floats& given) {
    Floats values = given;
    if constexpr (skips_nan) {
      const Counts is_number = given == values;
      values = reinterpret_cast<Floats>(reinterpret_cast<Counts>(values) & is_number);
      terms -= is_number;
    } else {
      terms += 1;
    }
    low += Doubles{values[0], values[1], values[2], values[3]};
    high += Doubles{values[4], values[5], values[6], values[7]};
  }

  HWY_INLINE void move_to(double* states) {
    if constexpr (counts) {
      add_pairs(
          states, low,
          __builtin_convertvector(__builtin_shufflevector(terms, terms, 0, 1, 2, 3), Doubles));
      add_pairs(
          states + kWidth, high,
          __builtin_convertvector(__builtin_shufflevector(terms, terms, 4, 5, 6, 7), Doubles));
    } else {
      add_to(states, low);
      add_to(states + kWidth / 2, high);
    }
    low = high = Doubles{};
    terms = Counts{};
  }

  static HWY_INLINE void add_pairs(double* states, const Doubles& sums, const Doubles& sizes) {
    add_to(states, __builtin_shufflevector(sums, sizes, 0, 4, 1, 5));
    add_to(states + kWidth / 2, __builtin_shufflevector(sums, sizes, 2, 6, 3, 7));
  }
};

template <bool counts>
HWY_INLINE double* state_of(const LaneSums& sums, std::int64_t lane, std::int32_t number) {
  const std::int64_t group = std::min(static_cast<std::uint32_t>(number) - sums.first, sums.count);
  return sums.states + (lane + group * sums.group_step) * (counts ? 2 : 1);
}

/// Adds the first `length` values, a multiple of kWidth, of kWidth lanes with adjacent states.
template <bool counts, bool skips_nan>
void add_side_by_side(const LaneSums& given, std::int64_t first_lane, std::int64_t length) {
  const LaneSums sums = given;  // No store to a state can change a copy.
  const std::int64_t pitch = std::ssize(sums.numbers);
  const float* values = sums.values + first_lane * pitch;
  const std::int64_t lane = sums.lanes[first_lane];
  RunSums<counts, skips_nan> run;
  std::int32_t number = sums.numbers.front();
  for (std::int64_t start = 0; start < length; start += kWidth) {
    Square square;
#pragma GCC unroll 8
    for (int i = 0; i < kWidth; ++i) {
      std::memcpy(&square.rows[i], values + i * pitch + start, sizeof(Floats));
    }
    transpose(square);
#pragma GCC unroll 8
    for (int i = 0; i < kWidth; ++i) {
      if (sums.numbers[start + i] != number) {
        run.move_to(state_of<counts>(sums, lane, number));
        number = sums.numbers[start + i];
      }
      run.add(square.rows[i]);
    }
  }
  run.move_to(state_of<counts>(sums, lane, number));
}

template <bool counts, bool skips_nan>
void add_all(const LaneSums& sums) {
  const std::int64_t length = std::ssize(sums.numbers);
  for (std::int64_t first = 0; first < std::ssize(sums.lanes); first += kWidth) {
    const std::int64_t end = std::min(first + kWidth, std::ssize(sums.lanes));
    const bool fills_vector =
        end - first == kWidth && sums.lanes[end - 1] - sums.lanes[first] == kWidth - 1;
    const std::int64_t done = fills_vector ? length / kWidth * kWidth : 0;
    if (done != 0) add_side_by_side<counts, skips_nan>(sums, first, done);
    for (std::int64_t i = done; i < length; ++i) {
      double* states = state_of<counts>(sums, 0, sums.numbers[i]);
      for (std::int64_t lane = first; lane < end; ++lane) {
        const float value = sums.values[lane * length + i];
        if (skips_nan && std::isnan(value)) continue;
        double* state = states + sums.lanes[lane] * (counts ? 2 : 1);
        state[0] += value;
        if constexpr (counts) state[1] += 1;
      }
    }
  }
}

void add_lanes_here(const LaneSums& sums) {
  if (sums.counts) {
    sums.skips_nan ? add_all<true, true>(sums) : add_all<true, false>(sums);
  } else {
    sums.skips_nan ? add_all<false, true>(sums) : add_all<false, false>(sums);
  }
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(add_lanes_here);

void add_lanes(const LaneSums& sums) { HWY_DYNAMIC_DISPATCH(add_lanes_here)(sums); }

}  // namespace chunkwise::internal
#endif
