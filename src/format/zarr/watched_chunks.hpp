#pragma once

#include <functional>
#include <memory>

#include "array/watched_source.hpp"
#include "format/zarr/chunks.hpp"

namespace chunkwise::internal {

/// The ways in which a version of a Zarr array goes out of date. Each throws StaleError.
struct VersionChecks {
  /// This process has written to the array.
  std::function<void()> own_writes;
  /// Any program has removed, shrunk or replaced it.
  std::function<void()> array;
};

/// `WatchableSource::watch` for those chunks.
Watch watch_chunks(std::shared_ptr<const Chunks> chunks, VersionChecks checks, const Region& needed,
                   bool checks_each_read);

}  // namespace chunkwise::internal
