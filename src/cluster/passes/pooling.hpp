#pragma once

#include <memory>
#include <optional>

#include "array/block_array.hpp"
#include "cluster/passes/ranks.hpp"

namespace chunkwise::internal {

/// How the blocks that one rank has computed reach others.
enum class Route : std::uint8_t { SharedFiles, MessagesToAll, MessagesToLeader };

/// Where the whole of a pooled array is copied to. A rank that keeps no copy has no destination.
struct Relay {
  std::unique_ptr<BlockWriter> destination;
  Config config;
};

/// A new array of which each rank puts some blocks. All ranks make it and commit it together. The
/// commit gives the whole, to be read while `peers` lasts; or null where the route does not lead.
/// With a `relay`, it gives what the destination's commit gives, or null where there is none.
std::unique_ptr<BlockWriter> create_pooled(const ArrayGeometry& geometry, Ranks& peers, Route route,
                                           std::optional<Relay> relay = {});

}  // namespace chunkwise::internal
