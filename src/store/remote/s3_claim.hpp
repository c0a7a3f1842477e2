#pragma once

#include <memory>
#include <string>

#include "store/claim.hpp"
#include "store/remote/bucket.hpp"

namespace chunkwise::internal {

/// S3 has no locks, so a claim is a hidden key below `prefix`, whose name says what it covers: all
/// numbers from its first to its last. Its holder rewrites it every few seconds. One that has not
/// changed for half a minute is a dead writer's, and is removed by the next who needs its numbers.
std::unique_ptr<Claim> claim_on_s3(BucketPtr bucket, const std::string& prefix,
                                   const ClaimRequest& request);

}  // namespace chunkwise::internal
