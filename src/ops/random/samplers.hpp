#pragma once

#include <cstddef>
#include <string_view>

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

/// Fills `samples.out`. The parameters are valid for the distribution.
using Sampler = void (*)(const Samples& samples);

/// Uniform words of 32 or 64 bits, which neighbouring elements cut from one Philox block. Rounds 0
/// and 1 are independent.
Sampler word_sampler(std::size_t itemsize, std::uint32_t round);

// These may reject. Each element has a Philox position to itself, and takes rounds as it needs
// them.

/// uint64, from 0 up to and including a uint64.
void sample_up_to(const Samples& samples);
/// float64, for a float64 shape and scale 1.
void sample_gamma(const Samples& samples);
/// float64, for float64 a and b.
void sample_beta(const Samples& samples);
/// int64, for an int64 n and a float64 p.
void sample_binomial(const Samples& samples);
/// int64, for a float64 mean.
void sample_poisson(const Samples& samples);

/// The names of samplers in serialised expressions, which never change. Null for an unknown one.
std::string_view name_of(Sampler sampler);
Sampler sampler_named(std::string_view name);

}  // namespace chunkwise::internal
