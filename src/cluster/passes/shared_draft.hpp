#pragma once

#include <memory>
#include <string>

#include "cluster/passes/ranks.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// A draft that all ranks fill, making the same calls. The leader has the real one and commits it.
/// Each rank writes its own chunks of Zarr; for a format that is one file, the leader copies them.
std::unique_ptr<Draft> begin_shared_draft(Ranks& peers, const Config& config,
                                          const std::string& path, const DraftOptions& options);

/// For comparing between ranks, and for sending.
Bytes packed_layout(const Layout& layout);

}  // namespace chunkwise::internal
