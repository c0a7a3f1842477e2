// An axis is cut into segments as long as a window. Each window is then the end of one segment and
// the start of the next, so its summary is the sum of two running summaries. Nothing is ever
// subtracted, so a value leaves no trace in windows that do not hold it. A box window is summarised
// along one axis after another.

#include <array>
#include <cstring>
#include <functional>
#include <limits>

#include "ops/window/strips.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/window/segments.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The compiler's vectors have the operators of a number, so `V` below is either these or `double`.
constexpr int kLanes = std::clamp<int>(HWY_MAX_BYTES, 16, 64) / sizeof(double);
using Doubles = double __attribute__((vector_size(kLanes * sizeof(double))));
using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));

template <class V, class T>
HWY_INLINE V load(const T* from) {
  if constexpr (std::is_same_v<V, double>) {
    return *from;
  } else {
    std::conditional_t<std::is_same_v<T, float>, Floats, Doubles> values;
    std::memcpy(&values, from, sizeof(values));
    return __builtin_convertvector(values, Doubles);
  }
}

template <class V, class T>
HWY_INLINE void store(V values, T* to) {
  if constexpr (std::is_same_v<V, double>) {
    *to = static_cast<T>(values);
  } else {
    using Stored = std::conditional_t<std::is_same_v<T, float>, Floats, Doubles>;
    const Stored stored = __builtin_convertvector(values, Stored);
    std::memcpy(to, &stored, sizeof(stored));
  }
}

/// Whether `x` is not NaN, for each lane.
template <class V>
HWY_INLINE auto is_there(V x) {
  return x == x;  // NOLINT(misc-redundant-expression)
}

// Summaries of some values, in which NaN counts as absent. Each consists of `V`s, of which the
// first is the count, and can be added to another in any order.

template <class V>
struct Total {
  V count, sum;

  static HWY_INLINE Total of(V x) { return {is_there(x) ? V{} + 1 : V{}, is_there(x) ? x : V{}}; }
  HWY_INLINE Total operator+(const Total& other) const {
    return {count + other.count, sum + other.sum};
  }
  [[nodiscard]] HWY_INLINE V result(WindowStatistic statistic, double /*correction*/) const {
    return statistic == WindowStatistic::Mean ? sum / count : sum;
  }
};

template <class V>
struct Least {
  V count, value;

  static HWY_INLINE Least of(V x) {
    return {is_there(x) ? V{} + 1 : V{}, is_there(x) ? x : V{} + kInfinity};
  }
  HWY_INLINE Least operator+(const Least& other) const {
    return {count + other.count, other.value < value ? other.value : value};
  }
  [[nodiscard]] HWY_INLINE V result(WindowStatistic statistic, double /*correction*/) const {
    return statistic == WindowStatistic::Max ? -value : value;
  }
};

template <class V>
struct PlaceOfLeast {
  V count, value, position;

  static HWY_INLINE PlaceOfLeast of(V x) {
    const Least<V> least = Least<V>::of(x);
    return {least.count, least.value, is_there(x) ? V{} : V{} + kInfinity};
  }
  HWY_INLINE PlaceOfLeast operator+(const PlaceOfLeast& other) const {
    const V earlier = other.position < position ? other.position : position;
    const V of_least = other.value < value ? other.position : position;
    return {count + other.count, other.value < value ? other.value : value,
            other.value == value ? earlier : of_least};
  }
  [[nodiscard]] HWY_INLINE V result(WindowStatistic /*statistic*/, double /*correction*/) const {
    return position;
  }
};

/// Sums the distances from one of the values, which lose little to cancellation wherever the values
/// lie, and need no division to be added.
template <class V>
struct Moments {
  V count, origin, distances, squares;

  static HWY_INLINE Moments of(V x) {
    const Total<V> one = Total<V>::of(x);
    const V nan_if_infinite = one.sum * 0;
    return {one.count, one.sum, nan_if_infinite, V{}};
  }
  HWY_INLINE Moments operator+(const Moments& other) const {
    const V common = count == 0 ? other.origin : origin;
    const V shift = other.origin - common;
    const V moved = other.distances + other.count * shift;
    return {count + other.count, common, distances + moved,
            squares + other.squares + shift * (other.distances + moved)};
  }
  [[nodiscard]] HWY_INLINE V result(WindowStatistic /*statistic*/, double correction) const {
    const V spread = squares - distances * (distances / count);
    return count > correction ? (spread < 0 ? V{} : spread) / (count - correction) : V{} + kNan;
  }
};

/// The work along one axis.
struct Stage {
  const WindowRule& rule;
  int axis;
  /// How many windows fit, and how far into a segment the first begins.
  std::int64_t count, phase;
  /// The rows that there are values for. The others count as NaN.
  std::int64_t first_row, rows;
  /// The first stage reads values and the last writes results. Between stages go summaries.
  bool is_first, is_last;
  std::byte* suffixes;
};

/// For `kVectors` of `V` side by side.
template <template <class> class Summary, class V, int kVectors, class T>
HWY_NOINLINE void slide(const Stage stage, const Table<const T> in, const Table<T> out) {
  using One = Summary<V>;
  using Row = std::array<One, kVectors>;
  using Members = std::array<V, sizeof(One) / sizeof(V)>;
  constexpr int kWidth = sizeof(V) / sizeof(double);
  const WindowStatistic statistic = stage.rule.statistic;
  const bool negates = statistic == WindowStatistic::Max || statistic == WindowStatistic::ArgMax;
  const double sign = negates ? -1 : 1;
  const double correction = stage.rule.correction;
  const auto min_count = static_cast<double>(stage.rule.min_count);
  const auto step = static_cast<double>(stage.rule.position_steps[stage.axis]);
  const std::int64_t window = stage.rule.window[stage.axis];

  const auto read = [&](std::int64_t row, int vector) HWY_ATTR __attribute__((always_inline)) {
    const T* from = in.data + (row - stage.first_row) * in.row_step + vector * kWidth;
    One one = One::of(load<V>(from) * sign);
    if (sizeof(T) == sizeof(double) && !stage.is_first) {
      Members members;
#pragma GCC unroll 4
      for (std::size_t i = 0; i < members.size(); ++i)
        members[i] = load<V>(from + i * in.plane_step);
      std::memcpy(&one, &members, sizeof(one));
    }
    if constexpr (requires { one.position; }) one.position += static_cast<double>(row) * step;
    return one;
  };
  const auto write = [&](std::int64_t row, int vector, One one) HWY_ATTR
      __attribute__((always_inline)) {
        T* to = out.data + row * out.row_step + vector * kWidth;
        if constexpr (requires { one.position; }) one.position -= static_cast<double>(row) * step;
        if (sizeof(T) != sizeof(double) || stage.is_last) {
          return store(one.count >= min_count ? one.result(statistic, correction) : V{} + kNan, to);
        }
        Members members;
        std::memcpy(&members, &one, sizeof(one));
#pragma GCC unroll 4
        for (std::size_t i = 0; i < members.size(); ++i) store(members[i], to + i * out.plane_step);
      };

  const auto is_present = [&](std::int64_t row) {
    return row >= stage.first_row && row < stage.first_row + stage.rows;
  };

  auto* suffixes = reinterpret_cast<Row*>(stage.suffixes);
  Row empty;
  for (One& one : empty) one = One::of(V{} + kNan);
  for (std::int64_t start = -stage.phase; start < stage.count; start += window) {
    Row running = empty;
    for (std::int64_t row = start + window - 1; row >= std::max<std::int64_t>(start, 0); --row) {
      const bool has_values = is_present(row);
#pragma GCC unroll 4
      for (int i = 0; i < kVectors; ++i) {
        if (has_values) running[i] = running[i] + read(row, i);
        suffixes[row - start][i] = running[i];
      }
    }
    running = empty;
    for (std::int64_t row = start; row < std::min(start + window, stage.count); ++row) {
      const bool has_values = row != start && is_present(row + window - 1);
#pragma GCC unroll 4
      for (int i = 0; i < kVectors; ++i) {
        if (has_values) running[i] = running[i] + read(row + window - 1, i);
        if (row >= 0) write(row, i, suffixes[row - start][i] + running[i]);
      }
    }
  }
}

template <template <class> class Summary, class T>
void run_stages(const WindowBox& box) {
  constexpr std::int64_t kMembers = sizeof(Summary<double>) / sizeof(double);
  const Coords& window = box.rule.window;
  const int stages = std::max(box.rule.long_axes(), 1);
  std::array<T*, 2> summaries{};
  for (int i = 0; i < std::min(stages - 1, 2); ++i)
    summaries[i] = box.scratch.take_array<T>(kMembers * product(box.shape)).data();
  Coords shape = box.shape;
  const auto* in = reinterpret_cast<const T*>(box.values);
  for (int axis = 0, done = 0; done < stages; ++axis) {
    if (window[axis] == 1 && box.rule.long_axes() != 0) continue;
    const bool is_first = done == 0;
    const bool is_last = done + 1 == stages;
    const Tables<const T> from(in, shape, axis, is_first ? 1 : kMembers);
    if (!box.absent_before) shape[axis] -= window[axis] - 1;
    const Tables<T> to(is_last ? reinterpret_cast<T*>(box.results) : summaries[done % 2], shape,
                       axis, is_last ? 1 : kMembers);
    const int strip = goes_in_strips(from.count * from.width, from.rows) ? kStrip : 1;
    const Scratch::Frame frame(box.scratch);
    std::byte* suffixes = box.scratch.take(window[axis] * strip * sizeof(Summary<double>)).data();
    const std::int64_t phase = box.origin[axis] % window[axis];
    const Stage stage{box.rule,  axis,     to.rows, phase,   box.absent_before.value_or(0),
                      from.rows, is_first, is_last, suffixes};
    const auto loop =
        strip == 1 ? slide<Summary, double, 1, T> : slide<Summary, Doubles, kStrip / kLanes, T>;
    for_each_strip(from, to, strip, box.scratch, std::bind_front(loop, stage));
    in = to.first.data;
    ++done;
  }
}

template <class T>
void combine_as(const WindowBox& box) {
  using enum WindowStatistic;
  const WindowStatistic statistic = box.rule.statistic;
  if (statistic == Sum || statistic == Mean) return run_stages<Total, T>(box);
  if (statistic == Min || statistic == Max) return run_stages<Least, T>(box);
  statistic == Variance ? run_stages<Moments, T>(box) : run_stages<PlaceOfLeast, T>(box);
}

void combine(const WindowBox& box) {
  box.dtype == float32 ? combine_as<float>(box) : combine_as<double>(box);
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

namespace {
HWY_EXPORT(combine);
}  // namespace

void combine_segments(const WindowBox& box) { HWY_DYNAMIC_DISPATCH(combine)(box); }

std::int64_t segment_scratch_bytes(const WindowRule& rule, const Coords& shape) {
  constexpr std::int64_t kSummaryBytes = 4 * sizeof(double);
  const std::int64_t row_bytes = rule.long_axes() > 1 ? kSummaryBytes : sizeof(double);
  std::int64_t most = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (rule.window[axis] == 1) continue;
    const std::int64_t suffixes = rule.window[axis] * kSummaryBytes;
    const bool has_strips = goes_in_strips(product(shape) / shape[axis], shape[axis]);
    most =
        std::max(most, has_strips ? kStrip * (suffixes + 2 * shape[axis] * row_bytes) : suffixes);
  }
  return most + std::clamp(rule.long_axes() - 1, 0, 2) * product(shape) * kSummaryBytes;
}

}  // namespace chunkwise::internal
#endif
