#pragma once

#include <string>
#include <vector>

#include "store/store.hpp"

namespace chunkwise::internal {

/// Opens the keys all at once, and returns a view of the store, for one thread, in which opening
/// one of them for the first time gives that value, or throws what opening it threw.
StorePtr with_keys_fetched(StorePtr store, const std::vector<std::string>& keys);

}  // namespace chunkwise::internal
