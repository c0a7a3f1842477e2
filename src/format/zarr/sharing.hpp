#pragma once

#include <memory>
#include <optional>
#include <string>

#include "format/stored.hpp"

namespace chunkwise::internal {

/// What lets other processes write chunks of an array that `draft` has added. Empty if the draft
/// is not of Zarr, so that only this process can write it.
Bytes invitation_to(const Draft& draft, const std::string& name);

/// Writes chunks of that array, each durable when it commits. Throws IoError if this process
/// cannot see the array.
std::unique_ptr<BlockWriter> join_staged_array(ByteView invitation, std::optional<int> keep_bits);

}  // namespace chunkwise::internal
