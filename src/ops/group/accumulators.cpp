#include "ops/group/accumulators.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>

#include "base/dtypes.hpp"

namespace chunkwise::internal {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t kNowhere = std::numeric_limits<std::int64_t>::max();

template <class T>
using Wide = std::conditional_t<std::is_floating_point_v<T>, double, std::int64_t>;

template <class T>
constexpr T kMissing = std::numeric_limits<T>::quiet_NaN();  // 0 for integers

template <class T>
bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

// A state starts as that of an empty group. `add` takes no arguments, a value, or a value and its
// position.

struct Size {
  using Value = std::int32_t;
  std::int64_t size = 0;

  void add() { ++size; }
  void merge(const Size& other) { size += other.size; }
  [[nodiscard]] std::int64_t result(double /*correction*/) const { return size; }
};

/// Integers are unsigned here, so that they may wrap.
template <class T>
struct Sum {
  using Value = T;
  std::conditional_t<std::is_floating_point_v<T>, double, T> sum = 0;

  void add(T value) { sum += value; }
  void merge(const Sum& other) { sum += other.sum; }
  [[nodiscard]] Wide<T> result(double /*correction*/) const { return static_cast<Wide<T>>(sum); }
};

/// No wider type is at hand, so the rounding errors are summed as well.
template <>
struct Sum<double> {
  using Value = double;
  double sum = 0;
  double error = 0;

  void add(double value) {
    const double next = sum + value;
    const double added = next - sum;
    error += (sum - (next - added)) + (value - added);
    sum = next;
  }
  void merge(const Sum& other) {
    add(other.sum);
    error += other.error;
  }
  [[nodiscard]] double result(double /*correction*/) const {
    return std::isfinite(error) ? sum + error : sum;
  }
};

template <class T>
struct Product {
  using Value = T;
  T product = 1;

  void add(T value) { product *= value; }
  void merge(const Product& other) { add(other.product); }
  [[nodiscard]] Wide<T> result(double /*correction*/) const {
    return static_cast<Wide<T>>(product);
  }
};

template <class T>
struct Mean {
  using Value = T;
  Sum<T> sum;
  double size = 0;

  void add(T value) {
    sum.add(value);
    size += 1;
  }
  void merge(const Mean& other) {
    sum.merge(other.sum);
    size += other.size;
  }
  [[nodiscard]] double result(double /*correction*/) const {
    return size == 0 ? kNan : sum.result(0) / size;
  }
};

/// With no branch, which scattered NaN would defeat.
float zero_if_nan(float value) {
  const std::uint32_t mask = static_cast<std::uint32_t>(std::isnan(value)) - 1;
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & mask);
}

struct NanSum : Sum<float> {
  void add(float value) { sum += zero_if_nan(value); }
};

struct NanMean : Mean<float> {
  void add(float value) {
    sum.add(zero_if_nan(value));
    size += static_cast<int>(!std::isnan(value));
  }
};

// `add_lanes` works on these states too.
static_assert(sizeof(NanSum) == sizeof(double) && sizeof(NanMean) == 2 * sizeof(double));

/// Welford's updates, and Chan's merge. They work on the distances from the first value, so that a
/// large offset costs no digits.
template <class T, bool needs_freedom>
struct Variance {
  using Value = T;
  double size = 0;
  double origin = 0;
  double mean = 0;
  double squares = 0;

  void add(T value) {
    if (size == 0) origin = value;
    const double distance = value - origin;
    const double step = distance - mean;
    size += 1;
    mean += step * (1 / size);
    squares += step * (distance - mean);
  }
  void merge(const Variance& other) {
    if (other.size == 0) return;
    if (size == 0) {
      *this = other;
      return;
    }
    const double step = (other.origin - origin) + (other.mean - mean);
    const double share = other.size / (size + other.size);
    squares += other.squares + step * step * size * share;
    mean += step * share;
    size += other.size;
  }
  [[nodiscard]] double result(double correction) const {
    if (size == 0 || (needs_freedom && size <= correction)) return kNan;
    return squares / std::max(size - correction, 0.0);
  }
};

template <class T>
struct Min {
  using Value = T;
  T least = std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity()
                                        : std::numeric_limits<T>::max();
  bool is_empty = true;

  void add(T value) {
    least = is_nan(value) ? value : std::min(least, value);
    is_empty = false;
  }
  void merge(const Min& other) {
    if (!other.is_empty) add(other.least);
  }
  [[nodiscard]] Wide<T> result(double /*correction*/) const {
    return is_empty ? kMissing<T> : least;
  }
};

template <class T>
struct ArgMin {
  using Value = T;
  T least = Min<T>().least;
  std::int64_t position = kNowhere;

  void add(T value, std::int64_t place) {
    if (value > least) return;
    const bool ties = value == least || (is_nan(value) && is_nan(least));
    if (ties ? place < position : !is_nan(least)) *this = {value, place};
  }
  void merge(const ArgMin& other) { add(other.least, other.position); }
  [[nodiscard]] std::int64_t result(double /*correction*/) const {
    return position == kNowhere ? -1 : position;
  }
};

template <class T>
struct First {
  using Value = T;
  T first = kMissing<T>;
  std::int64_t position = kNowhere;

  void add(T value, std::int64_t place) {
    if (place < position) *this = {value, place};
  }
  void merge(const First& other) { add(other.first, other.position); }
  [[nodiscard]] T result(double /*correction*/) const { return first; }
};

/// Neighbours often share a state, and each would wait for the last one's store. So the loop
/// takes turns among this many distant parts of the cell.
constexpr std::int64_t kStreams = 4;

bool has_state(const ScatterCell& cell, std::int64_t at) {
  return static_cast<std::uint32_t>(cell.numbers[at]) - cell.first < cell.count;
}

/// By a sample. The background of a labelled image is.
bool is_mostly_left_out(const ScatterCell& cell) {
  constexpr std::int64_t kSamples = 17;
  const std::int64_t size = std::ssize(cell.rows) * cell.row_length;
  std::int64_t kept = 0;
  for (std::int64_t i = 0; i < kSamples; ++i) kept += has_state(cell, i * size / kSamples) ? 1 : 0;
  return kept <= kSamples / 3;
}

/// Adds `length` elements from the start of each of `rows`.
template <class State, bool crosses_lanes, class... Rows>
void add_rows(const ScatterCell& given, std::int64_t length, Rows... rows) {
  const ScatterCell cell = given;  // No store to a state can change a copy.
  const auto* values = reinterpret_cast<const typename State::Value*>(cell.values);
  auto* states = reinterpret_cast<State*>(cell.states);
  const auto add = [&](const ScatterRow& row, std::int64_t i) __attribute__((always_inline)) {
    const std::int64_t at = row.offset + i;
    const std::int64_t group =
        std::min(static_cast<std::uint32_t>(cell.numbers[at]) - cell.first, cell.count);
    State& state = states[row.state + (crosses_lanes ? group * cell.group_step + i : group)];
    if constexpr (requires { state.add(); }) {
      state.add();
    } else if constexpr (requires { state.add(values[at]); }) {
      state.add(values[at]);
    } else {
      state.add(values[at], cell.positions[at]);
    }
  };
  for (std::int64_t i = 0; i < length; ++i) (add(rows, i), ...);
}

template <class State>
void add_cell(const ScatterCell& cell) {
  constexpr std::size_t kCachedBytes = 64 * 1024;
  const std::int64_t length = cell.row_length;
  std::span<const ScatterRow> rows = cell.rows;
  if (cell.group_step != 0) {
    for (const ScatterRow& row : rows) add_rows<State, true>(cell, length, row);
    return;
  }
  if (is_mostly_left_out(cell)) {
    // All those would wait for each other, at the one state that is thrown away.
    for (const ScatterRow& row : rows) {
      for (std::int64_t at = row.offset, end = at + length; at < end; ++at) {
        if (has_state(cell, at)) add_rows<State, false>(cell, 1, ScatterRow{at, row.state});
      }
    }
    return;
  }
  // Distant rows are of different lanes, and so share no state. But many states crowd the cache.
  if (cell.count * sizeof(State) <= kCachedBytes) {
    const std::size_t apart = rows.size() / kStreams;
    for (std::size_t i = 0; i < apart; ++i) {
      add_rows<State, false>(cell, length, rows[i], rows[i + apart], rows[i + 2 * apart],
                             rows[i + 3 * apart]);
    }
    rows = rows.subspan(apart * kStreams);
  }
  const std::int64_t part = length / kStreams;
  for (const ScatterRow& row : rows) {
    const auto from = [&](std::int64_t i) { return ScatterRow{row.offset + i * part, row.state}; };
    add_rows<State, false>(cell, part, from(0), from(1), from(2), from(3));
    add_rows<State, false>(cell, length % kStreams, from(kStreams));
  }
}

template <class State>
Accumulator accumulator() {
  using Result = decltype(State().result(0));
  return {sizeof(State),
          DType::of<Result>(),
          [](std::byte* states, std::int64_t count) {
            std::uninitialized_fill_n(reinterpret_cast<State*>(states), count, State());
          },
          add_cell<State>,
          [](std::byte* states, const std::byte* others, std::int64_t count) {
            for (std::int64_t i = 0; i < count; ++i) {
              reinterpret_cast<State*>(states)[i].merge(reinterpret_cast<const State*>(others)[i]);
            }
          },
          [](const std::byte* states, std::int64_t count, double correction, std::byte* out) {
            for (std::int64_t i = 0; i < count; ++i) {
              reinterpret_cast<Result*>(out)[i] =
                  reinterpret_cast<const State*>(states)[i].result(correction);
            }
          }};
}

template <class T>
Accumulator of_floats(Statistic statistic) {
  if (statistic == Statistic::Sum) return accumulator<Sum<T>>();
  if (statistic == Statistic::Min) return accumulator<Min<T>>();
  if (statistic == Statistic::Mean) return accumulator<Mean<T>>();
  if (statistic == Statistic::Variance) return accumulator<Variance<T, false>>();
  if (statistic == Statistic::VarianceOrNan) return accumulator<Variance<T, true>>();
  refuse_dtype("this statistic of groups", DType::of<T>());
}

}  // namespace

Accumulator accumulator_of(Statistic statistic, DType values) {
  if (statistic == Statistic::Size) return accumulator<Size>();
  if (values == float32) {
    if (statistic == Statistic::NanSum) return accumulator<NanSum>();
    if (statistic == Statistic::NanMean) return accumulator<NanMean>();
    return of_floats<float>(statistic);
  }
  if (values == float64) {
    if (statistic == Statistic::Product) return accumulator<Product<double>>();
    if (statistic == Statistic::ArgMin) return accumulator<ArgMin<double>>();
    if (statistic == Statistic::First) return accumulator<First<double>>();
    return of_floats<double>(statistic);
  }
  if (values == int64) {
    if (statistic == Statistic::Sum) return accumulator<Sum<std::uint64_t>>();
    if (statistic == Statistic::Product) return accumulator<Product<std::uint64_t>>();
    if (statistic == Statistic::Min) return accumulator<Min<std::int64_t>>();
    if (statistic == Statistic::ArgMin) return accumulator<ArgMin<std::int64_t>>();
    if (statistic == Statistic::First) return accumulator<First<std::int64_t>>();
  }
  refuse_dtype("this statistic of groups", values);
}

}  // namespace chunkwise::internal
