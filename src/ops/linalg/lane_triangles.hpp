#pragma once

#include <cstdint>

namespace chunkwise::internal {

// Each lane of a fit keeps the triangle R of the QR decomposition of its own rows of
// [predictors, values], and Householder reflections fold further rows into it. Sums of products
// would be cheaper, but they square the condition number, which is large for times and for lanes
// with long gaps.

/// So many lanes keep their states side by side, number by number.
inline constexpr std::int64_t kLanesTogether = 8;
/// The most rows that one set of reflections folds in.
inline constexpr std::int64_t kRowsAtOnce = 64;

/// For `n` predictors, a lane's state is `n` rows of R with `n + 1` columns, the sum of squared
/// residuals, and the count of values. It starts as zeros.
constexpr std::int64_t triangle_state_size(std::int64_t n) { return n * (n + 1) + 2; }

/// Some rows of a fit, in C order with no gaps. Values that are NaN are left out.
struct FitRows {
  std::int64_t rows;
  std::int64_t predictor_count;
  std::int64_t lanes;
  const double* predictors;
  const double* values;
};

/// `states` has whole groups of lanes. `room` holds `kRowsAtOnce * kLanesTogether` numbers for each
/// predictor and for the values. Both start on a cache line.
void fold_into_triangles(const FitRows& given, double* states, double* room);

}  // namespace chunkwise::internal
