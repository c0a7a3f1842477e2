#pragma once

#include <functional>

#include "array/source.hpp"
#include "index/index_map.hpp"

namespace chunkwise::internal {

/// One evaluation's view of a source that others may change.
struct Watch {
  /// What the evaluation reads in place of the source.
  SourcePtr source;
  /// Throws StaleError unless all that has been read so far is of one version. With
  /// `is_shared`, other ranks have read other parts, and confirm those.
  std::function<void(bool is_shared)> confirm;
};

/// What a `Source` also is if `check_current` alone cannot tell whether its reads fit together.
class WatchableSource {
 public:
  virtual ~WatchableSource() = default;

  /// The evaluation uses no element outside `needed`. With `checks_each_read`, a read throws
  /// StaleError rather than give the values of an array that has been removed, shrunk or replaced.
  [[nodiscard]] virtual Watch watch(const Region& needed, bool checks_each_read) const = 0;
};

}  // namespace chunkwise::internal
