#pragma once

#include <memory>
#include <string>

#include "store/store.hpp"

namespace chunkwise::internal {

/// Two clients of one bucket, or two objects of a user's class of store, may or may not lead to the
/// same keys. Their identities differ only in a first word, as in "7f3a s3://bucket/a".
///
/// Waits until no other thread of this process writes to such a namesake of `key`, and keeps others
/// waiting while the result lives. Stores that are shared do not wait for each other, since they
/// have claims.
std::shared_ptr<void> exclude_namesakes(const Store& store, const std::string& key);

}  // namespace chunkwise::internal
