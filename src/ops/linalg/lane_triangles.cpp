#include "ops/linalg/lane_triangles.hpp"

#include <algorithm>
#include <array>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/linalg/lane_triangles.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, kLanesTogether>;
using Vector = hn::Vec<Tag>;

constexpr std::int64_t kColumn = kRowsAtOnce * kLanesTogether;

HWY_INLINE Vector get(const double* all, std::int64_t i) {
  return hn::Load(Tag(), all + i * kLanesTogether);
}

HWY_INLINE void set(double* all, std::int64_t i, Vector value) {
  hn::Store(value, Tag(), all + i * kLanesTogether);
}

/// In two sums, since each addition waits for the last.
HWY_INLINE Vector overlap(const double* x, const double* y, std::int64_t rows) {
  Vector even = hn::Zero(Tag());
  Vector odd = rows % 2 == 0 ? even : hn::Mul(get(x, rows - 1), get(y, rows - 1));
  for (std::int64_t row = 0; row + 1 < rows; row += 2) {
    even = hn::MulAdd(get(x, row), get(y, row), even);
    odd = hn::MulAdd(get(x, row + 1), get(y, row + 1), odd);
  }
  return hn::Add(even, odd);
}

/// Writes the columns of one vector of lanes, with zeros in the rows that a lane lacks. Returns how
/// many it has.
HWY_INLINE Vector gather(const FitRows given, std::int64_t lane, double* columns) {
  const Tag tag;
  const std::int64_t n = given.predictor_count;
  const bool is_whole = lane + static_cast<std::int64_t>(hn::Lanes(tag)) <= given.lanes;
  std::array<double, kLanesTogether> padded{};
  Vector count = hn::Zero(tag);
  for (std::int64_t row = 0; row < given.rows; ++row) {
    const double* values = given.values + row * given.lanes + lane;
    if (!is_whole) std::copy_n(values, given.lanes - lane, padded.data());
    const Vector value = hn::LoadU(tag, is_whole ? values : padded.data());
    const auto is_there = hn::Eq(value, value);
    count = hn::Add(count, hn::IfThenElseZero(is_there, hn::Set(tag, 1)));
    set(columns + n * kColumn, row, hn::IfThenElseZero(is_there, value));
    for (std::int64_t j = 0; j < n; ++j) {
      set(columns + j * kColumn, row,
          hn::IfThenElseZero(is_there, hn::Set(tag, given.predictors[row * n + j])));
    }
  }
  return count;
}

/// Reflects column `j` into the diagonal of `r`, which is row `j` of the triangle.
HWY_INLINE void reflect(double* r, double* columns, std::int64_t j, std::int64_t n,
                        std::int64_t rows) {
  const Tag tag;
  const double* pivot = columns + j * kColumn;
  const Vector length = hn::Sqrt(hn::MulAdd(get(r, j), get(r, j), overlap(pivot, pivot, rows)));
  const Vector head = hn::Add(get(r, j), length);
  // A column whose squares underflow is no predictor, and would give no true reflection.
  const Vector scale = hn::IfThenElseZero(hn::Gt(length, hn::Set(tag, 1e-140)),
                                          hn::Div(hn::Set(tag, 1), hn::Mul(length, head)));
  set(r, j, length);
  for (std::int64_t k = j + 1; k <= n; ++k) {
    double* other = columns + k * kColumn;
    const Vector factor = hn::Mul(hn::MulAdd(head, get(r, k), overlap(pivot, other, rows)), scale);
    set(r, k, hn::MulSub(factor, head, get(r, k)));
    for (std::int64_t row = 0; row < rows; ++row)
      set(other, row, hn::NegMulAdd(factor, get(pivot, row), get(other, row)));
  }
}

void fold_rows(const FitRows& given, double* states, double* columns) {
  const std::int64_t n = given.predictor_count;
  const std::int64_t size = triangle_state_size(n);
  const auto width = static_cast<std::int64_t>(hn::Lanes(Tag()));
  for (std::int64_t lane = 0; lane < given.lanes; lane += width) {
    double* state = states + lane / kLanesTogether * kLanesTogether * size + lane % kLanesTogether;
    set(state, size - 1, hn::Add(get(state, size - 1), gather(given, lane, columns)));
    for (std::int64_t j = 0; j < n; ++j)
      reflect(state + j * (n + 1) * kLanesTogether, columns, j, n, given.rows);
    const double* rest = columns + n * kColumn;
    set(state, size - 2, hn::Add(get(state, size - 2), overlap(rest, rest, given.rows)));
  }
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(fold_rows);

void fold_into_triangles(const FitRows& given, double* states, double* room) {
  HWY_DYNAMIC_DISPATCH(fold_rows)(given, states, room);
}

}  // namespace chunkwise::internal
#endif
