#include "ops/group/lane_sums.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/group/lane_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

// Each lane is summed by itself, so the sums have the same bits on every CPU.
constexpr std::int64_t kWidth = LaneSums::kWidth;
/// How many vectors of doubles hold kWidth lanes, and how many lanes each of them holds.
constexpr int kParts = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 ? 1 : 2;
constexpr std::int64_t kPart = kWidth / kParts;

using Floats = float __attribute__((vector_size(32)));
using Counts = std::int32_t __attribute__((vector_size(32)));
using Doubles = double __attribute__((vector_size(kPart * sizeof(double))));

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

/// GCC 12 would convert some of them one at a time, unless it is given the instruction.
HWY_INLINE void widen(Doubles& wide, const Floats& values, [[maybe_unused]] int part) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  wide = _mm512_maskz_cvtps_pd(0xFF, values);
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  wide = _mm256_cvtps_pd(part == 0 ? _mm256_castps256_ps128(values)
                                   : _mm256_extractf128_ps(values, 1));
#else
  for (int i = 0; i < kPart; ++i) wide[i] = values[part * kPart + i];
#endif
}

HWY_INLINE void add_to(double* totals, const Doubles& more) {
  Doubles sum;
  std::memcpy(&sum, totals, sizeof(sum));
  sum += more;
  std::memcpy(totals, &sum, sizeof(sum));
}

template <std::size_t... I>
HWY_INLINE void add_pairs(double* states, const Doubles& sums, const Doubles& sizes,
                          std::index_sequence<I...> /*all*/) {
  add_to(states, __builtin_shufflevector(sums, sizes, (I / 2 + I % 2 * kPart)...));
  add_to(states + kPart,
         __builtin_shufflevector(sums, sizes, ((kPart + I) / 2 + I % 2 * kPart)...));
}

/// The sums of a run of one label. They stay in registers, so that no addition waits for a store.
template <bool counts, bool skips_nan>
struct RunSums {
  Doubles sums[kParts];  // NOLINT(modernize-avoid-c-arrays): a template would drop the attribute
  Counts terms;

  HWY_INLINE RunSums() { clear(); }

  HWY_INLINE void add(const Floats& given) {
    Floats values = given;
    if constexpr (skips_nan) {
      const Counts is_number = given == values;
      values = reinterpret_cast<Floats>(reinterpret_cast<Counts>(values) & is_number);
      terms -= is_number;
    } else {
      terms += 1;
    }
#pragma GCC unroll 2
    for (int part = 0; part < kParts; ++part) {
      Doubles wide;
      widen(wide, values, part);
      sums[part] += wide;
    }
  }

  HWY_INLINE void move_to(double* states) {
#pragma GCC unroll 2
    for (int part = 0; part < kParts; ++part) {
      if constexpr (counts) {
        // A cell has far fewer values than float32 can count.
        Doubles sizes;
        widen(sizes, __builtin_convertvector(terms, Floats), part);
        add_pairs(states + 2 * part * kPart, sums[part], sizes, std::make_index_sequence<kPart>());
      } else {
        add_to(states + part * kPart, sums[part]);
      }
    }
    clear();
  }

  /// Adding to -0.0 changes nothing, so the compiler leaves out the first addition.
  HWY_INLINE void clear() {
    sums[0] = sums[kParts - 1] = -Doubles{};
    terms = Counts{};
  }
};

template <bool counts>
HWY_INLINE double* state_of(const LaneSums& sums, std::int64_t lane, std::int32_t number) {
  const std::int64_t group = std::min(static_cast<std::uint32_t>(number) - sums.first, sums.count);
  return sums.states + (lane + group * sums.group_step) * (counts ? 2 : 1);
}

/// Adds the first `length` values, a multiple of kWidth, of kWidth lanes that follow each other and
/// have adjacent states. Without `has_runs`, looking for runs would cost more than it saves.
template <bool counts, bool skips_nan, bool has_runs>
void add_transposed(const LaneSums& given, std::int64_t first_lane, std::int64_t length) {
  const LaneSums sums = given;  // No store to a state can change a copy.
  const std::int64_t pitch = std::ssize(sums.numbers);
  const float* values = sums.values + first_lane * pitch;
  const std::int64_t lane = sums.first_state(first_lane);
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
      if (has_runs && sums.numbers[start + i] != number)
        run.move_to(state_of<counts>(sums, lane, number));
      number = sums.numbers[start + i];
      run.add(square.rows[i]);
      if (!has_runs) run.move_to(state_of<counts>(sums, lane, number));
    }
  }
  if (has_runs) run.move_to(state_of<counts>(sums, lane, number));
}

/// The same for all values of lanes that lie side by side.
template <bool counts, bool skips_nan>
void add_side_by_side(const LaneSums& given, std::int64_t first_lane, std::int64_t lanes) {
  const LaneSums sums = given;
  const float* values = sums.values + first_lane;
  for (const std::int32_t number : sums.numbers) {
    double* states = state_of<counts>(sums, sums.first_state(first_lane), number);
    for (std::int64_t lane = 0; lane < lanes; lane += kWidth) {
      Floats some;
      std::memcpy(&some, values + lane, sizeof(some));
      RunSums<counts, skips_nan> run;
      run.add(some);
      run.move_to(states + lane * (counts ? 2 : 1));
    }
    values += sums.lane_count;
  }
}

template <bool counts, bool skips_nan>
void add_all(const LaneSums& sums) {
  constexpr std::int64_t kShortRun = 4;
  const std::int64_t length = std::ssize(sums.numbers);
  const std::int64_t lanes = sums.lane_count;
  const std::int64_t sample = std::min<std::int64_t>(length, 64);
  std::int64_t runs = 1;
  for (std::int64_t i = 1; i < sample; ++i) runs += sums.numbers[i] != sums.numbers[i - 1] ? 1 : 0;
  const auto add_vector = sample > kShortRun * runs ? add_transposed<counts, skips_nan, true>
                                                    : add_transposed<counts, skips_nan, false>;
  const auto are_adjacent = [&](std::int64_t first, std::int64_t end) {
    return end <= lanes && sums.first_state(end - 1) - sums.first_state(first) == end - 1 - first;
  };
  for (std::int64_t first = 0, end = 0; first < lanes; first = end) {
    end = std::min(first + kWidth, lanes);
    std::int64_t done = 0;
    if (sums.side_by_side && are_adjacent(first, first + kWidth)) {
      if (are_adjacent(first, lanes)) end = lanes - (lanes - first) % kWidth;
      while (are_adjacent(first, end + kWidth)) end += kWidth;
      add_side_by_side<counts, skips_nan>(sums, first, end - first);
      continue;
    }
    if (are_adjacent(first, first + kWidth)) {
      done = length / kWidth * kWidth;
      add_vector(sums, first, done);
    }
    for (std::int64_t i = done; i < length; ++i) {
      double* states = state_of<counts>(sums, 0, sums.numbers[i]);
      for (std::int64_t lane = first; lane < end; ++lane) {
        const float value = sums.values[sums.side_by_side ? i * lanes + lane : lane * length + i];
        if (skips_nan && std::isnan(value)) continue;
        double* state = states + sums.first_state(lane) * (counts ? 2 : 1);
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
