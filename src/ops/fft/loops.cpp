// pocketfft's transforms, on vectors that hold one number of each of several lanes.

#include "ops/fft/loops.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/strided.hpp"

// clang-format off
// Each target takes long to compile, and these would gain little.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/fft/loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

/// pocketfft finds this one first. It asks for sizes that the standard's function may refuse.
[[maybe_unused]] void* aligned_alloc(std::size_t alignment, std::size_t size) {
  return std::aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
}

// Each target gets a copy of its own. The standard headers that it needs are included above.
#undef POCKETFFT_HDRONLY_H
#define POCKETFFT_NO_MULTITHREADING
#define POCKETFFT_CACHE_SIZE 0
#include <pocketfft_hdronly.h>

template <class T>
struct VectorOf;
template <>
struct VectorOf<float> {
  using Type = float __attribute__((vector_size(FourierLoop::kVectorBytes)));
};
template <>
struct VectorOf<double> {
  using Type = double __attribute__((vector_size(FourierLoop::kVectorBytes)));
};

/// Splits adjacent complex numbers into a vector of real parts and one of imaginary parts.
template <class V, std::size_t... I>
HWY_INLINE void split_parts(V* parts, const std::byte* numbers, std::index_sequence<I...> /*all*/) {
  V low;
  V high;
  std::memcpy(&low, numbers, sizeof(V));
  std::memcpy(&high, numbers + sizeof(V), sizeof(V));
  parts[0] = __builtin_shufflevector(low, high, (2 * I)...);
  parts[1] = __builtin_shufflevector(low, high, (2 * I + 1)...);
}

template <class V, std::size_t... I>
HWY_INLINE void join_parts(std::byte* numbers, const V* parts, std::index_sequence<I...> /*all*/) {
  constexpr std::size_t kWidth = sizeof...(I);
  const V low = __builtin_shufflevector(parts[0], parts[1], (I / 2 + I % 2 * kWidth)...);
  const V high =
      __builtin_shufflevector(parts[0], parts[1], ((kWidth + I) / 2 + I % 2 * kWidth)...);
  std::memcpy(numbers, &low, sizeof(V));
  std::memcpy(numbers + sizeof(V), &high, sizeof(V));
}

/// `Plan` is pocketfft's for real or for complex signals. `V` below is `T` or a vector of them.
template <class T, class Plan>
class Loop final : public FourierLoop {
 public:
  explicit Loop(const Transform& transform) : transform_(transform), plan_(transform.length) {}

  void run(FourierLanes from, FourierLanes to, std::int64_t count,
           Scratch& scratch) const override {
    while (count > 0) {
      const std::int64_t taken = 2 * count >= kWidth ? std::min(count, kWidth) : 1;
      if (taken > 1) {
        run_together<typename VectorOf<T>::Type>(from, to, taken, scratch);
      } else {
        run_together<T>(from, to, 1, scratch);
      }
      from.data += taken * from.between;
      to.data += taken * to.between;
      count -= taken;
    }
  }

 private:
  static constexpr std::int64_t kSize = sizeof(T);
  static constexpr std::int64_t kWidth = kVectorBytes / kSize;
  static constexpr bool kIsReal = std::is_same_v<Plan, pocketfft::detail::pocketfft_r<T>>;

  template <class V>
  void run_together(const FourierLanes& from, const FourierLanes& to, std::int64_t count,
                    Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    const std::int64_t length = transform_.length;
    const std::int64_t size = kIsReal ? length + 2 : 2 * length;
    V* const work = reinterpret_cast<V*>(scratch.take(size * sizeof(V)).data());
    // Real values start at 1, since pocketfft omits the imaginary part of the first frequency.
    const int first = transform_.takes_reals() ? 1 : 0;
    const std::int64_t parts = transform_.takes_reals() ? 1 : 2;
    const std::int64_t filled = count * sizeof(T) == sizeof(V) ? first + parts * from.length : 0;
    std::memset(work + filled, 0, (size - filled) * sizeof(V));
    load(work + first, from, count, parts);

    const auto scale = static_cast<T>(transform_.scale);
    if constexpr (kIsReal) {
      if (!transform_.is_forward) work[1] = work[0];
      plan_.exec(work + 1, scale, transform_.is_forward);
      if (transform_.is_forward) {
        work[0] = work[1];
        work[1] = V{};
      }
    } else {
      plan_.exec(reinterpret_cast<pocketfft::detail::cmplx<V>*>(work), scale,
                 transform_.is_forward);
    }
    store(to, work + (transform_.gives_reals() ? 1 : 0), count, transform_.gives_reals() ? 1 : 2);
  }

  /// With an axis each for the lanes, their elements and the parts of those.
  template <class V>
  static Strided interleaved(V* work, std::int64_t parts) {
    constexpr std::int64_t kStep = sizeof(V);
    return {reinterpret_cast<std::byte*>(work), Coords{kSize, parts * kStep, kStep}};
  }

  static Strided apart(const FourierLanes& lanes) {
    return {lanes.data, Coords{lanes.between, lanes.within, kSize}};
  }

  template <class V>
  static void load(V* work, const FourierLanes& from, std::int64_t count, std::int64_t parts) {
    if constexpr (!std::is_same_v<V, T>) {
      if (count == kWidth && parts == 2 && from.between == 2 * kSize) {
        for (std::int64_t i = 0; i < from.length; ++i) {
          split_parts(work + 2 * i, from.data + i * from.within,
                      std::make_index_sequence<kWidth>());
        }
        return;
      }
    }
    copy_strided(interleaved(work, parts), apart(from), Coords{count, from.length, parts}, kSize);
  }

  template <class V>
  static void store(const FourierLanes& to, V* work, std::int64_t count, std::int64_t parts) {
    if constexpr (!std::is_same_v<V, T>) {
      if (count == kWidth && parts == 2 && to.between == 2 * kSize) {
        for (std::int64_t i = 0; i < to.length; ++i)
          join_parts(to.data + i * to.within, work + 2 * i, std::make_index_sequence<kWidth>());
        return;
      }
    }
    copy_strided(apart(to), interleaved(work, parts), Coords{count, to.length, parts}, kSize);
  }

  Transform transform_;
  Plan plan_;
};

template <class T>
std::shared_ptr<const FourierLoop> loop_of(const Transform& transform) {
  if (transform.is_real)
    return std::make_shared<Loop<T, pocketfft::detail::pocketfft_r<T>>>(transform);
  return std::make_shared<Loop<T, pocketfft::detail::pocketfft_c<T>>>(transform);
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage)
std::shared_ptr<const FourierLoop> make_loop(const Transform& transform, DType part) {
  return part == float32 ? loop_of<float>(transform) : loop_of<double>(transform);
}

}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(make_loop);

std::shared_ptr<const FourierLoop> make_fourier_loop(const Transform& transform, DType part) {
  return HWY_DYNAMIC_DISPATCH(make_loop)(transform, part);
}

}  // namespace chunkwise::internal
#endif
