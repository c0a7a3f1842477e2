#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "chunkwise/storage.hpp"
#include "chunkwise/transport.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

namespace internal {
class ClusterState;
}  // namespace internal

struct ClusterOptions {
  /// Makes rank 0 a client of the others: it takes no share of the work, and it alone gets the
  /// results of `compute`. The same on all ranks.
  bool client = false;
  /// For this rank, in place of those of `config()`.
  std::optional<int> threads{};
  std::optional<std::int64_t> memory{};
  std::function<void()> check_interrupt{};
};

/// Ranks that evaluate expressions together. Each runs its share of every pass, and the results
/// have the bits that rank 0 would get alone. Used by one thread.
///
/// All ranks make each call, with equal expressions and arguments. If they differ, or if one
/// fails, the call throws on all, and the cluster can be used again.
class Cluster {
 public:
  /// A null transport means this process alone.
  explicit Cluster(TransportPtr transport, ClusterOptions options = {});

  // As the functions of the same names. The result appears whole or not at all, and all ranks must
  // be able to reach its path.
  Array save(const Array& array, const std::string& path, const SaveOptions& options = {});
  Group save(const Group& group, const std::string& path, const SaveOptions& options = {});
  Group save(const std::vector<std::pair<std::string, Array>>& arrays, const std::string& path,
             const SaveOptions& options = {});

  /// Each rank gets all of each result, in compressed memory.
  std::vector<Array> compute(const std::vector<Array>& arrays, const Layout& layout = {});

  /// For a rank that cannot make the call that the others make: throws `error` here and there.
  [[noreturn]] void fail(const std::exception_ptr& error);

  /// Closes the transport.
  void close();

 private:
  std::shared_ptr<internal::ClusterState> state_;
};

}  // namespace chunkwise
#pragma GCC visibility pop
