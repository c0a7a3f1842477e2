#pragma once

#include <memory>

#include "array/block_array.hpp"
#include "cluster/passes/ranks.hpp"

namespace chunkwise::internal {

/// How the blocks that one rank has computed reach others.
enum class Route : std::uint8_t { SharedFiles, MessagesToAll, MessagesToLeader };

/// A new array of which each rank puts some blocks. All ranks make it and commit it together. The
/// commit gives the whole, to be read while `peers` lasts; or null where the route does not lead.
std::unique_ptr<BlockWriter> create_pooled(const ArrayGeometry& geometry, Ranks& peers,
                                           Route route);

/// The same, but the commit goes on to copy the whole into `destination`, on the ranks that have
/// one, and gives what its commit gives.
std::unique_ptr<BlockWriter> create_relayed(const ArrayGeometry& geometry, Ranks& peers,
                                            Route route, std::unique_ptr<BlockWriter> destination,
                                            Config config);

}  // namespace chunkwise::internal
