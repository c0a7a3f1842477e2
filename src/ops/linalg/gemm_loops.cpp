#include <algorithm>
#include <cstring>
#include <type_traits>

#include "base/dtypes.hpp"
#include "ops/linalg/gemm.hpp"

// The compiler vectorises these loops once for each of Highway's targets.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/linalg/gemm_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

/// Adds `kRows` rows of `b`, each times its factor, to `c`.
template <class T, bool kLogical, int kRows>
HWY_INLINE void add_rows(const T* HWY_RESTRICT factors, const T* HWY_RESTRICT b,
                         std::int64_t columns, T* HWY_RESTRICT c) {
  // Narrow unsigned types would be multiplied as ints, which may not overflow.
  using Wide = std::common_type_t<T, unsigned>;
#pragma omp simd
  for (std::int64_t column = 0; column < columns; ++column) {
    T sum = c[column];
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) {
      if constexpr (kLogical) {
        sum |= factors[row] & b[row * columns + column];
      } else {
        sum += static_cast<T>(Wide{factors[row]} * Wide{b[row * columns + column]});
      }
    }
    c[column] = sum;
  }
}

template <class T, bool kLogical = false>
void add_product(const Gemm& gemm) {
  constexpr std::int64_t kCachedRows = 32;  // of `b`
  constexpr int kRowsAtOnce = 4;
  const auto* b = reinterpret_cast<const T*>(gemm.b);
  for (std::int64_t first = 0; first < gemm.depth; first += kCachedRows) {
    const std::int64_t end = std::min(first + kCachedRows, gemm.depth);
    for (std::int64_t row = 0; row < gemm.rows; ++row) {
      const T* a = reinterpret_cast<const T*>(gemm.a) + row * gemm.depth;
      T* c = reinterpret_cast<T*>(gemm.c) + row * gemm.columns;
      std::int64_t k = first;
      for (; k + kRowsAtOnce <= end; k += kRowsAtOnce) {
        add_rows<T, kLogical, kRowsAtOnce>(a + k, b + k * gemm.columns, gemm.columns, c);
      }
      for (; k < end; ++k) add_rows<T, kLogical, 1>(a + k, b + k * gemm.columns, gemm.columns, c);
    }
  }
}

void add_any_product(const Gemm& gemm) {
  if (gemm.dtype == float32) {
    add_product<float>(gemm);
  } else if (gemm.dtype == float64) {
    add_product<double>(gemm);
  } else if (gemm.dtype == bool_) {
    add_product<std::uint8_t, true>(gemm);
  } else {
    visit_itemsize(gemm.dtype.itemsize(), [&]<class T>(T) { add_product<T>(gemm); });
  }
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

namespace {
HWY_EXPORT(add_any_product);
}  // namespace

void gemm_with_loops(const Gemm& gemm) {
  if (!gemm.accumulate) std::memset(gemm.c, 0, gemm.rows * gemm.columns * gemm.dtype.itemsize());
  HWY_DYNAMIC_DISPATCH(add_any_product)(gemm);
}

}  // namespace chunkwise::internal
#endif
