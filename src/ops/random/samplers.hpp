#pragma once

#include <cstddef>
#include <string_view>

#include "graph/node.hpp"
#include "ops/random/philox.hpp"

namespace chunkwise::internal {

/// A few elements of a draw. Their parameters and values lie in order, with no gaps.
struct Samples {
  static constexpr std::int64_t kMaxCount = 1024;

  const Philox& bits;
  /// The elements' C-order numbers in the whole draw.
  Run positions;
  std::array<const std::byte*, 2> parameters;
  std::byte* out;
};

struct Sampler {
  /// Serialised expressions hold it, so it never changes.
  std::string_view name;
  /// Fills `samples.out`. The parameters are valid for the distribution.
  void (*fill)(const Samples& samples);
};

/// "words32" and "words64" give uniform words, which neighbouring elements cut from one Philox
/// block; with "second_" in front they give independent ones. The others may reject, so each
/// element has a Philox position to itself, and takes rounds as it needs them:
///   "up_to"     uint64, from 0 up to and including a uint64
///   "gamma"     float64, for a float64 shape and scale 1
///   "beta"      float64, for float64 a and b
///   "binomial"  int64, for an int64 n and a float64 p
///   "poisson"   int64, for a float64 mean
/// Throws DataError for any other name.
Sampler sampler_named(std::string_view name);

/// The values of `sampler`, which gives `dtype`. The parameters have the types that it takes, and
/// broadcast to `shape`.
NodePtr sampled(const Philox& bits, Sampler sampler, const Coords& shape, DType dtype,
                std::vector<NodePtr> parameters = {});

}  // namespace chunkwise::internal
