#include "ops/linalg/tall_qr.hpp"

#include "base/coords.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"

namespace chunkwise::internal {

namespace {

/// A panel stays in the CPU's cache if it can, but is tall enough that few triangles remain.
std::int64_t panel_height(std::int64_t columns, DType dtype) {
  const std::int64_t row_bytes = byte_size({columns}, dtype);
  const std::int64_t wanted = std::max(16 * columns, 256 * kKiB / row_bytes);
  return std::max(2 * columns, std::min(wanted, config().memory / 32 / row_bytes));
}

std::int64_t row_count(const Array& x) { return x.shape()[x.ndim() - 2]; }

}  // namespace

bool TallQr::suits(std::int64_t rows, std::int64_t columns, DType dtype) {
  return columns > 0 && rows > panel_height(columns, dtype) &&
         byte_size({rows, columns}, dtype) > std::min(4 * kMiB, config().memory / 32);
}

TallQr::TallQr(std::string_view function, const Array& tall)
    : function_(function),
      height_(panel_height(tall.shape().back(), tall.dtype())),
      levels_{tall},
      r_(tall),
      signs_(tall) {
  while (row_count(levels_.back()) > height_)
    levels_.push_back(per_matrix(function, "r_of_qr", levels_.back(), {}, height_));
  r_ = per_matrix(function, "r_of_qr", levels_.back());
  const Array top = rows_of(unsigned_q_times(identity()), 0, row_count(r_));
  signs_ = matrix_transpose(real(per_matrix(function, "householder_signs", top)));
}

Array TallQr::r() const { return triu(r_ * signs_); }

Array TallQr::q_times(const Array& matrices) const { return unsigned_q_times(matrices * signs_); }

Array TallQr::identity() const {
  return broadcast_to(eye(row_count(r_), {}, 0, r_.dtype()), r_.shape());
}

Array TallQr::unsigned_q_times(Array matrices) const {
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level)
    matrices =
        per_matrix(function_, "q_times", *level, matrices, level == levels_.rbegin() ? 0 : height_);
  return matrices;
}

}  // namespace chunkwise::internal
