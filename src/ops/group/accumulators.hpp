// The inner loops of a scatter: each element is folded into the state that its number names.
#pragma once

#include <cstdint>
#include <span>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// What is found for each group. An empty group gets the identity; failing that NaN, or any
/// integer. Serialised expressions hold these numbers.
enum class Statistic : std::uint8_t {
  /// Takes no values.
  Size,
  /// Of float32, float64 or int64.
  Sum,
  Min,
  /// Of float32 or float64.
  Mean,
  Variance,
  /// The same, but NaN where no degree of freedom is left.
  VarianceOrNan,
  /// Of float64 or int64. The last two take a position for each element too.
  Product,
  /// The least position that has the least value, or -1.
  ArgMin,
  /// The value at the least position.
  First,
  /// Of float32. They skip NaN themselves, so that lanes can still share their numbers.
  NanSum,
  NanMean,
};

/// Some elements that follow each other in a cell, and the states of the first one's lane.
struct ScatterRow {
  std::int64_t offset;
  std::int64_t state;
};

/// A cell's elements, in dense memory, and the states that they go to.
struct ScatterCell {
  const std::int32_t* numbers;
  const std::byte* values;
  const std::int64_t* positions;
  std::span<const ScatterRow> rows;
  std::int64_t row_length;
  std::byte* states;
  /// The numbers that have states. All others share one more, which is thrown away.
  std::uint32_t first;
  std::uint32_t count;
  /// If 0, a row lies in one lane, whose states are adjacent. Otherwise it crosses lanes, and this
  /// is the distance between a lane's states.
  std::int64_t group_step;
};

/// One statistic of one type. The functions work on `count` states.
struct Accumulator {
  std::int64_t state_bytes;
  /// float64 or int64.
  DType result_type;
  void (*start)(std::byte* states, std::int64_t count);
  void (*add)(const ScatterCell& cell);
  void (*merge)(std::byte* states, const std::byte* others, std::int64_t count);
  void (*finish)(const std::byte* states, std::int64_t count, double correction, std::byte* out);
};

Accumulator accumulator_of(Statistic statistic, DType values);

}  // namespace chunkwise::internal
