#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "store/remote/bucket.hpp"

namespace chunkwise::internal {

/// S3 cannot rename. If nothing is below `prefix`, values go straight to their keys, and the
/// metadata follows with the commit. Otherwise they go to a hidden folder, and the commit removes
/// what was there and copies them. It has the lease at `prefix` until it commits or ends, and so
/// throws StaleError if another writer is at work there.
std::unique_ptr<Stage> make_s3_stage(BucketPtr bucket, const std::string& prefix);

/// Removes the keys below `prefix` that are named, the metadata first, so that a half-removed
/// array never opens.
void remove_in_order(const Bucket& bucket, const std::string& prefix,
                     const std::vector<std::string>& keys);

/// For destructors: runs `step` even after an interrupt, gives up if the server stalls, and ignores
/// failures.
void clean_up(const std::function<void()>& step) noexcept;

}  // namespace chunkwise::internal
