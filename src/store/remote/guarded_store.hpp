#pragma once

#include <string>
#include <vector>

#include "store/remote/bucket.hpp"

namespace chunkwise::internal {

/// `SharedStore::guarding` for the store of a bucket, by conditional requests.
StorePtr make_guarded_store(StorePtr store, BucketPtr bucket, std::vector<std::string> keys);

}  // namespace chunkwise::internal
