#pragma once

#include <mutex>

#include "format/location.hpp"

namespace chunkwise::internal {

/// Threads hold this from reading a metadata file until they have rewritten it.
std::recursive_mutex& metadata_editing();

/// Brings what groups have consolidated of this node, and of those below it, up to date.
void refresh_consolidated(const Location& node);

}  // namespace chunkwise::internal
