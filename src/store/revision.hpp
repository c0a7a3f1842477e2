#pragma once

#include <functional>
#include <string>
#include <vector>

#include "store/store.hpp"

namespace chunkwise::internal {

/// Another process has written a guarded key.
struct Conflict {};

/// Has `change` read and rewrite some of `keys` through the store that it is given, so that it
/// undoes no other revision. It may be called again, also after it has taken effect.
void revise(const StorePtr& store, const std::vector<std::string>& keys,
            const std::function<void(const StorePtr&)>& change);

}  // namespace chunkwise::internal
