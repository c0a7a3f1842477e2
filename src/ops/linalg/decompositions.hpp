#pragma once

#include "chunkwise/matrices.hpp"
#include "ops/linalg/per_matrix.hpp"

namespace chunkwise::internal {

// These give double precision, and stream matrices that are tall or wide.

linalg::Qr reduced_qr(const Stack& a);
/// With the first `count` singular values, or all.
linalg::Svd reduced_svd(const Stack& a, std::optional<std::int64_t> count = {});
Array singular_values(const Stack& a);

/// In the dtypes of the results for `a`.
inline linalg::Svd as_result(const Stack& a, const linalg::Svd& factors) {
  return {a.result(factors.u), a.real_result(factors.s), a.result(factors.vh)};
}

}  // namespace chunkwise::internal
