// The states of a step's lanes lie member by member, so that each member loads as a vector. Any
// such layout begins right, since a first state is all zeros.

#include "ops/scan/vector_steps.hpp"

#include <array>
#include <bit>
#include <functional>
#include <limits>

#include "ops/scan/scan.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/scan/vector_steps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

constexpr int kVectorBytes = std::clamp<int>(HWY_MAX_BYTES, 16, 64);

template <class T, int kLanes>
struct VectorOf {
  using Type [[gnu::vector_size(kLanes * sizeof(T))]] = T;
};

/// Works on the bits of numbers, which are one float or, for complex64, two.
template <class Bits, class Float>
struct Filling {
  using Value = Bits;
  using Member = Bits;
  /// The last value, which is kept as its difference from NaN, and how many NaN have followed it.
  static constexpr int kMembers = 2;

  /// 0 for none.
  Bits limit;

  template <class V>
  HWY_INLINE V operator()(std::array<V, kMembers>& state, V value) const {
    using Part = std::conditional_t<sizeof(Float) == 4, std::int32_t, std::int64_t>;
    constexpr int kShift = 8 * (sizeof(Bits) - sizeof(Part));
    constexpr Bits kMagnitude = std::numeric_limits<Part>::max();
    constexpr Bits kInfinity = std::bit_cast<Part>(std::numeric_limits<Float>::infinity());
    constexpr Bits kPartNan = kInfinity | kInfinity >> 1;
    constexpr Bits kNan = kPartNan | kPartNan << kShift;
    auto& [last, gap] = state;
    const V low = value & kMagnitude;
    const V high = value >> kShift & kMagnitude;
    const V magnitude = low > high ? low : high;
    gap = magnitude > kInfinity ? (gap > limit ? gap : gap + 1) : V{};
    const V kept = limit == 0 ? last : gap > limit ? value ^ kNan : last;
    last = magnitude > kInfinity ? kept : value ^ kNan;
    return last ^ kNan;
  }
};

template <class T>
struct Weighting {
  using Value = T;
  using Member = double;
  /// The mean is kept too, since the weighted sum and the weight may both underflow in a long gap.
  static constexpr int kMembers = 4;

  double decay, decay_in_gaps, new_weight, min_count;
  bool adjusts;

  template <class V>
  HWY_INLINE V operator()(std::array<V, kMembers>& state, V value) const {
    auto& [weighted_sum, weight, mean, count] = state;
    const auto is_there = value == value;  // NOLINT(misc-redundant-expression)
    weighted_sum =
        is_there ? weighted_sum * decay + new_weight * value : weighted_sum * decay_in_gaps;
    weight = is_there ? weight * decay + new_weight : weight * decay_in_gaps;
    mean = is_there ? weighted_sum / weight : mean;
    count = is_there ? count + 1 : count;
    if (!adjusts) {
      weighted_sum = is_there ? mean : weighted_sum;
      weight = is_there ? V{} + 1 : weight;
    }
    return count >= min_count ? mean : V{} + std::numeric_limits<double>::quiet_NaN();
  }
};

/// Takes `kVectors` of `kLanes` columns down their rows.
template <int kLanes, int kVectors, class Step>
HWY_INLINE void go_down(const Step& step, typename Step::Value* values, std::int64_t rows,
                        std::int64_t width, typename Step::Member* states) {
  using V = VectorOf<typename Step::Member, kLanes>::Type;
  using Values = VectorOf<typename Step::Value, kLanes>::Type;
  std::array<std::array<V, Step::kMembers>, kVectors> held;
#pragma GCC unroll 8
  for (int i = 0; i < kVectors * Step::kMembers; ++i) {
    std::memcpy(&held[i % kVectors][i / kVectors],
                states + i / kVectors * width + i % kVectors * kLanes, sizeof(V));
  }
  for (std::int64_t row = 0; row < rows; ++row, values += width) {
#pragma GCC unroll 2
    for (int i = 0; i < kVectors; ++i) {
      Values some;
      std::memcpy(&some, values + i * kLanes, sizeof(some));
      some = __builtin_convertvector(step(held[i], __builtin_convertvector(some, V)), Values);
      std::memcpy(values + i * kLanes, &some, sizeof(some));
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kVectors * Step::kMembers; ++i) {
    std::memcpy(states + i / kVectors * width + i % kVectors * kLanes,
                &held[i % kVectors][i / kVectors], sizeof(V));
  }
}

template <class Step>
HWY_NOINLINE void step_rows(const Step step, std::byte* value_bytes, std::int64_t rows,
                            std::int64_t width, std::byte* state_bytes) {
  constexpr int kLanes = kVectorBytes / sizeof(typename Step::Member);
  constexpr int kVectors = kLanes < kCarryColumns ? 2 : 1;
  constexpr int kColumns = kVectors * kLanes;
  auto* values = reinterpret_cast<Step::Value*>(value_bytes);
  auto* states = reinterpret_cast<Step::Member*>(state_bytes);
  std::int64_t column = 0;
  for (; column + kColumns <= width; column += kColumns)
    go_down<kLanes, kVectors>(step, values + column, rows, width, states + column);
  for (; column < width; ++column)
    go_down<1, 1>(step, values + column, rows, width, states + column);
}

template <class Step>
Carry carry_of(const Step& step) {
  return {Bytes(Step::kMembers * sizeof(typename Step::Member)),
          std::bind_front(step_rows<Step>, step)};
}

std::optional<Carry> make_filling(DType dtype, std::int64_t limit) {
  const std::int64_t most = limit == kNoLimit ? 0 : limit;
  if (dtype == float32 && most < std::numeric_limits<std::int32_t>::max())
    return carry_of(Filling<std::int32_t, float>{static_cast<std::int32_t>(most)});
  if (dtype == float64) return carry_of(Filling<std::int64_t, double>{most});
  if (dtype == complex64) return carry_of(Filling<std::int64_t, float>{most});
  return {};
}

Carry make_weighting(DType dtype, double alpha, const EwmOptions& options) {
  const auto weighting = [&]<class T>(T) {
    return carry_of(
        Weighting<T>{1 - alpha, options.ignore_na ? 1 : 1 - alpha, options.adjust ? 1 : alpha,
                     std::max(static_cast<double>(options.min_periods), 1.0), options.adjust});
  };
  return dtype == float32 ? weighting(float{}) : weighting(double{});
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

namespace {
HWY_EXPORT(make_filling);
HWY_EXPORT(make_weighting);
}  // namespace

std::optional<Carry> vector_filling(DType dtype, std::int64_t limit) {
  return HWY_DYNAMIC_DISPATCH(make_filling)(dtype, limit);
}

Carry vector_weighting(DType dtype, double alpha, const EwmOptions& options) {
  return HWY_DYNAMIC_DISPATCH(make_weighting)(dtype, alpha, options);
}

}  // namespace chunkwise::internal
#endif
