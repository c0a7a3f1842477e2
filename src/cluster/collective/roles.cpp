#include "cluster/collective/roles.hpp"

#include <algorithm>

#include "base/coords.hpp"
#include "base/fail.hpp"

namespace chunkwise::internal::inline collective {

namespace {

int place_in(const std::vector<int>& sorted, int rank) {
  const auto found = std::ranges::lower_bound(sorted, rank);
  return found != sorted.end() && *found == rank ? static_cast<int>(found - sorted.begin()) : -1;
}

}  // namespace

Roles::Roles(int ranks, const mpi::TeamOptions& options) : dedicated_(options.dedicated) {
  const std::int64_t count = options.servers.value_or(dedicated_ ? 1 : ranks);
  if (count < 1) fail<ValueError>("servers must be at least 1, not {}", count);
  if (const std::int64_t needed = count + (dedicated_ ? 1 : 0); needed > ranks) {
    fail<ValueError>("servers={}{} needs at least {} ranks, and the job has {}", count,
                     dedicated_ ? " with dedicated=True" : "", needed, ranks);
  }
  // A dedicated server ends its share of the ranks, so that rank 0 computes where it can.
  for (std::int64_t i = 0; i < count; ++i) {
    servers_.push_back(
        static_cast<int>(dedicated_ ? ((i + 1) * ranks - 1) / count : i * ranks / count));
  }
  for (int rank = 0; rank < ranks; ++rank) {
    if (!dedicated_ || server_number(rank) < 0) computing_.push_back(rank);
  }
}

int Roles::server_number(int rank) const { return place_in(servers_, rank); }

int Roles::compute_number(int rank) const { return place_in(computing_, rank); }

int Roles::server_near(int compute_number) const {
  const auto after = std::ranges::upper_bound(servers_, rank_of_compute(compute_number));
  return static_cast<int>(after - servers_.begin()) - (dedicated_ ? 0 : 1);
}

std::vector<int> Roles::leader_first() const {
  std::vector<int> ranks = numbers_from(0, std::max(servers_.back(), computing_.back()) + 1);
  const auto leader = ranks.begin() + servers_.front();
  std::rotate(ranks.begin(), leader, leader + 1);
  return ranks;
}

}  // namespace chunkwise::internal::inline collective
