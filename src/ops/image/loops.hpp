// The inner loops of filters. They work on flat memory, in which a neighbour lies a fixed number of
// elements further on. Each may read and write up to `kLoopSlack` bytes beyond its arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

inline constexpr std::size_t kLoopSlack = 256;

/// Converts to float64, and back as C does: integers are truncated, and narrow ones wrap.
void widen(DType dtype, const std::byte* values, std::int64_t count, double* out);
void narrow(DType dtype, const double* values, std::int64_t count, std::byte* out);

/// The products are added in this order. Where `pairing` is 1 or -1, each weight but the first has
/// two neighbours, of which the second is added to the first or taken from it.
struct WeightedSum {
  std::span<const std::int64_t> offsets;
  std::span<const double> weights;
  int pairing;
  double divisor;
};

void weigh(const WeightedSum& sum, const double* values, std::int64_t count, double* out);

/// Puts the neighbours of two numbers in order.
using Comparator = std::pair<std::uint16_t, std::uint16_t>;

/// The neighbour that has the place `rank` among all. Unless that is the first or the last, the
/// `network` must bring it there, and `room` needs a cache line for each neighbour.
struct Ranking {
  std::span<const std::int64_t> offsets;
  std::int64_t rank;
  std::span<const Comparator> network;
  std::byte* room;
};

void select_rank(const Ranking& ranking, DType dtype, const std::byte* values, std::int64_t count,
                 std::byte* out);

}  // namespace chunkwise::internal
