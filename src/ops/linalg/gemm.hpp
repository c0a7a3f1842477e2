#pragma once

#include <cstddef>
#include <cstdint>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// `c = a @ b`, or `c += a @ b`. All three are in C order with no gaps, and have one type.
struct Gemm {
  DType dtype;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  const std::byte* a;
  const std::byte* b;
  std::byte* c;
  bool accumulate;
};

/// The right to call OpenBLAS, whose buffers are few. Wait for nothing else while holding it.
class BlasTurn {
 public:
  BlasTurn();
  BlasTurn(const BlasTurn&) = delete;
  BlasTurn& operator=(const BlasTurn&) = delete;
  ~BlasTurn();
};

/// For float32, float64 and complex types, with extents that fit an int. Runs on the calling
/// thread, and on any number at once.
void gemm_with_blas(const Gemm& gemm);

/// For any real type but float16. Integers wrap, and bools combine by "and" and "or".
void gemm_with_loops(const Gemm& gemm);

}  // namespace chunkwise::internal
