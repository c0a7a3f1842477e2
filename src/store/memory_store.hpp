#pragma once

#include "store/store.hpp"

namespace chunkwise::internal {

/// An empty store that lives as long as the pointer.
StorePtr make_memory_store();

}  // namespace chunkwise::internal
