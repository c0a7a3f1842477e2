#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/scratch.hpp"
#include "ops/fft/transform.hpp"

namespace chunkwise::internal {

/// Lanes of real or complex numbers in memory.
struct FourierLanes {
  std::byte* data;
  std::int64_t length;
  /// The bytes from one lane to the next, and from one element of a lane to the next.
  std::int64_t between;
  std::int64_t within;
};

/// A transform with its tables of sines. Immutable: all workers share one instance.
class FourierLoop {
 public:
  /// The size of the vectors, which hold one number of each of several lanes.
  static constexpr std::int64_t kVectorBytes = 32;

  virtual ~FourierLoop() = default;

  /// Transforms `count` lanes. A lane's result has the same bits whatever lanes are beside it.
  virtual void run(FourierLanes from, FourierLanes to, std::int64_t count,
                   Scratch& scratch) const = 0;
};

/// `part` is float32 or float64.
std::shared_ptr<const FourierLoop> make_fourier_loop(const Transform& transform, DType part);

}  // namespace chunkwise::internal
