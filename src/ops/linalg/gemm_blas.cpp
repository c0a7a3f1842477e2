#include <cblas.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <semaphore>
#include <string_view>

#include "base/bytes.hpp"
#include "base/threads/topology.hpp"
#include "ops/linalg/gemm.hpp"

/// What our private copy of OpenBLAS calls in place of `getenv`, while the library is being loaded.
/// The environment is the only way to keep it from starting threads, and it is not ours to change.
extern "C" const char* chunkwise_blas_getenv(const char* name) {
  const std::string_view setting = name;
  if (setting.ends_with("_NUM_THREADS")) return "1";
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
#ifdef __x86_64__
  // OpenBLAS goes by model numbers, and gives a model that it does not know its slowest kernels.
  if (value == nullptr && setting == "OPENBLAS_CORETYPE") {
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512vl")) return "SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "Haswell";
  }
#endif
  return value;
}

namespace chunkwise::internal {

namespace {

std::counting_semaphore<>& free_buffers() {
  // Each caller takes a buffer from a table that has at least 50. OpenBLAS tries for ever to map a
  // new one, so all of them together get a quarter of what may be mapped.
  constexpr std::int64_t kBufferBytes = 128 * kMiB;
  static std::counting_semaphore<> buffers(
      std::clamp<std::int64_t>(topology().mappable_bytes / 4 / kBufferBytes, 1, 50));
  return buffers;
}

}  // namespace

BlasTurn::BlasTurn() { free_buffers().acquire(); }
BlasTurn::~BlasTurn() { free_buffers().release(); }

void gemm_with_blas(const Gemm& gemm) {
  const BlasTurn turn;
  const auto run = [&]<class T>(auto* multiply, T, auto one, auto zero) {
    const auto columns = static_cast<int>(gemm.columns);
    const auto depth = static_cast<int>(gemm.depth);
    multiply(CblasRowMajor, CblasNoTrans, CblasNoTrans, static_cast<int>(gemm.rows), columns, depth,
             one, reinterpret_cast<const T*>(gemm.a), depth, reinterpret_cast<const T*>(gemm.b),
             columns, gemm.accumulate ? one : zero, reinterpret_cast<T*>(gemm.c), columns);
  };
  const auto run_complex = [&]<class T>(auto* multiply, T) {
    const std::array<T, 2> one{1, 0};
    const std::array<T, 2> zero{};
    run(multiply, T{}, one.data(), zero.data());
  };
  if (gemm.dtype == float32) run(cblas_sgemm, float{}, 1.0F, 0.0F);
  if (gemm.dtype == float64) run(cblas_dgemm, double{}, 1.0, 0.0);
  if (gemm.dtype == complex64) run_complex(cblas_cgemm, float{});
  if (gemm.dtype == complex128) run_complex(cblas_zgemm, double{});
}

}  // namespace chunkwise::internal
