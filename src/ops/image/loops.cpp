#include "ops/image/loops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/dtypes.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/image/loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

constexpr int kBytes = std::clamp<int>(HWY_MAX_BYTES, 16, 64);

template <class T>
struct Vectors {
  typedef T Type __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using): GCC needs it
  static constexpr std::int64_t kLanes = kBytes / sizeof(T);

  HWY_INLINE static Type load(const T* values) {
    Type vector;
    std::memcpy(&vector, values, kBytes);
    return vector;
  }
  HWY_INLINE static void store(Type vector, T* out) { std::memcpy(out, &vector, kBytes); }
};

template <class T>
void widen_from(const T* values, std::int64_t count, double* out) {
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) out[i] = static_cast<double>(values[i]);
}

/// What does not fit the wider integer gives its least value, as x86 has it.
template <class T>
HWY_INLINE T converted(double value) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value);
  } else {
    constexpr bool kIsNarrow = sizeof(T) < 4 || std::is_same_v<T, std::int32_t>;
    using Wide = std::conditional_t<kIsNarrow, std::int32_t, std::int64_t>;
    constexpr auto kLeast = static_cast<double>(std::numeric_limits<Wide>::min());
    if constexpr (std::is_same_v<T, std::uint64_t>) {
      if (value >= -kLeast && value < -2 * kLeast) return static_cast<T>(value);
    }
    return static_cast<T>(static_cast<Wide>(std::abs(value) < -kLeast ? value : kLeast));
  }
}

template <class T>
void narrow_to(const double* values, std::int64_t count, T* out) {
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) out[i] = converted<T>(values[i]);
}

template <int kPairing>
void weigh_with(const WeightedSum& sum, const double* values, std::int64_t count, double* out) {
  using V = Vectors<double>;
  // Each sum waits for its last addition, so several go side by side.
  constexpr int kAtOnce = 4;
  const auto [offsets, weights, pairing, divisor] = sum;
  for (std::int64_t first = 0; first < count; first += kAtOnce * V::kLanes) {
    std::array<V::Type, kAtOnce> totals;
    const std::int64_t* offset = offsets.data();
    const double* one = values + first + *offset++;
#pragma GCC unroll 4
    for (int i = 0; i < kAtOnce; ++i) totals[i] = V::load(one + i * V::kLanes) * weights.front();
    for (const double weight : weights.subspan(1)) {
      one = values + first + *offset++;
      const double* other = kPairing == 0 ? one : values + first + *offset++;
#pragma GCC unroll 4
      for (int i = 0; i < kAtOnce; ++i) {
        V::Type term = V::load(one + i * V::kLanes);
        if (kPairing > 0) term += V::load(other + i * V::kLanes);
        if (kPairing < 0) term -= V::load(other + i * V::kLanes);
        totals[i] += term * weight;
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < kAtOnce; ++i) {
      if (divisor != 1) totals[i] /= divisor;
      V::store(totals[i], out + first + i * V::kLanes);
    }
  }
}

/// `a`, unless `b` is NaN.
template <class Vector>
HWY_INLINE Vector or_nan(Vector a, Vector b) {
  return b != b ? b : a;  // NOLINT(misc-redundant-expression)
}

template <class T, bool kIsLeast>
void select_extreme(std::span<const std::int64_t> offsets, const T* values, std::int64_t count,
                    T* out) {
  using V = Vectors<T>;
  for (std::int64_t first = 0; first < count; first += V::kLanes) {
    auto best = V::load(values + first + offsets.front());
    for (const std::int64_t offset : offsets.subspan(1)) {
      const auto next = V::load(values + first + offset);
      best = or_nan(kIsLeast ? (next < best ? next : best) : (next > best ? next : best), next);
    }
    V::store(best, out + first);
  }
}

/// Each lane of a vector is a window of its own, so there is no branch on the values.
template <class T>
void select_as(const Ranking& ranking, const T* values, std::int64_t count, T* out) {
  using V = Vectors<T>;
  const auto [offsets, rank, network, room] = ranking;
  if (rank == 0) return select_extreme<T, true>(offsets, values, count, out);
  if (rank + 1 == std::ssize(offsets)) return select_extreme<T, false>(offsets, values, count, out);
  auto* rows = reinterpret_cast<V::Type*>(room);
  for (std::int64_t first = 0; first < count; first += V::kLanes) {
    typename V::Type nans{};
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      rows[i] = V::load(values + first + offsets[i]);
      nans = or_nan(nans, rows[i]);
    }
    for (const auto& [lesser, greater] : network) {
      const auto a = rows[lesser];
      const auto b = rows[greater];
      rows[lesser] = a < b ? a : b;
      rows[greater] = a > b ? a : b;
    }
    V::store(or_nan(rows[rank], nans), out + first);
  }
}

/// Bools go as bytes.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

void widen_simd(DType dtype, const std::byte* values, std::int64_t count, double* out) {
  visit_dtype(dtype, [&]<class T>(T) HWY_ATTR {
    widen_from(reinterpret_cast<const Stored<T>*>(values), count, out);
  });
}

void narrow_simd(DType dtype, const double* values, std::int64_t count, std::byte* out) {
  visit_dtype(dtype, [&]<class T>(T)
                         HWY_ATTR { narrow_to(values, count, reinterpret_cast<Stored<T>*>(out)); });
}

void weigh_simd(const WeightedSum& sum, const double* values, std::int64_t count, double* out) {
  if (sum.pairing == 0) return weigh_with<0>(sum, values, count, out);
  (sum.pairing > 0 ? weigh_with<1> : weigh_with<-1>)(sum, values, count, out);
}

void select_rank_simd(const Ranking& ranking, DType dtype, const std::byte* values,
                      std::int64_t count, std::byte* out) {
  visit_dtype(dtype, [&]<class T>(T) HWY_ATTR {
    select_as(ranking, reinterpret_cast<const Stored<T>*>(values), count,
              reinterpret_cast<Stored<T>*>(out));
  });
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(widen_simd);
HWY_EXPORT(narrow_simd);
HWY_EXPORT(weigh_simd);
HWY_EXPORT(select_rank_simd);

void widen(DType dtype, const std::byte* values, std::int64_t count, double* out) {
  HWY_DYNAMIC_DISPATCH(widen_simd)(dtype, values, count, out);
}

void narrow(DType dtype, const double* values, std::int64_t count, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(narrow_simd)(dtype, values, count, out);
}

void weigh(const WeightedSum& sum, const double* values, std::int64_t count, double* out) {
  HWY_DYNAMIC_DISPATCH(weigh_simd)(sum, values, count, out);
}

void select_rank(const Ranking& ranking, DType dtype, const std::byte* values, std::int64_t count,
                 std::byte* out) {
  HWY_DYNAMIC_DISPATCH(select_rank_simd)(ranking, dtype, values, count, out);
}

}  // namespace chunkwise::internal
#endif
