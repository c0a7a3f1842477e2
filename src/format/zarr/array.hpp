#pragma once

#include <memory>
#include <optional>

#include "codec/json.hpp"
#include "format/changes.hpp"
#include "format/zarr/chunks.hpp"
#include "format/zarr/zarr.hpp"

namespace chunkwise::internal {

/// The chunks that `document` describes, with a codec that rounds if `keep_bits` is set.
Chunks chunks_for(const Location& location, const Json& document, std::optional<int> keep_bits);

/// Null for an array in another format.
std::shared_ptr<const Chunks> zarr_chunks_of(const StoredArray& array);

/// `seen` must date from before `document` was read.
std::shared_ptr<StoredArray> open_zarr_array(const Location& location, const Json& document,
                                             const ChangesSeen& seen, bool writable,
                                             const Rounding& rounding);

}  // namespace chunkwise::internal
