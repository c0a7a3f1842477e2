// Carries whose steps take a vector of lanes at a time. Each lane gets the same bits on any CPU.
#pragma once

#include "chunkwise/windows.hpp"
#include "plan/shapes/carry.hpp"

namespace chunkwise::internal {

/// Replaces the first `limit` NaN of each gap by the value before them. Empty for types other than
/// float32, float64 and complex64, and for float32 with a limit beyond int32.
std::optional<Carry> vector_filling(DType dtype, std::int64_t limit);

/// Exponentially weighted means of float32 or float64.
Carry vector_weighting(DType dtype, double alpha, const EwmOptions& options);

}  // namespace chunkwise::internal
