#pragma once

#include <vector>

#include "chunkwise/mpi.hpp"

namespace chunkwise::internal::inline collective {

/// Which ranks of the transport compute and which serve. Servers are spaced evenly, so that they
/// fall on different nodes. The first server leads: it alone writes metadata and holds locks.
class Roles {
 public:
  /// Throws ValueError for a count of servers that the ranks cannot supply.
  Roles(int ranks, const mpi::TeamOptions& options);

  [[nodiscard]] bool dedicated() const { return dedicated_; }
  /// Their ranks in the transport, sorted.
  [[nodiscard]] const std::vector<int>& servers() const { return servers_; }
  [[nodiscard]] const std::vector<int>& computing() const { return computing_; }
  [[nodiscard]] int server_count() const { return static_cast<int>(servers_.size()); }
  [[nodiscard]] int compute_count() const { return static_cast<int>(computing_.size()); }

  /// The place of a rank of the transport in those lists, or -1.
  [[nodiscard]] int server_number(int rank) const;
  [[nodiscard]] int compute_number(int rank) const;

  [[nodiscard]] int rank_of_compute(int number) const {
    return computing_[static_cast<std::size_t>(number)];
  }
  /// The number of the server that a compute rank is, or lies next to.
  [[nodiscard]] int server_near(int compute_number) const;
  /// All ranks, with the leader first.
  [[nodiscard]] std::vector<int> leader_first() const;

 private:
  bool dedicated_;
  std::vector<int> servers_;
  std::vector<int> computing_;
};

}  // namespace chunkwise::internal::inline collective
