#pragma once

#include <string>

namespace chunkwise::internal {

/// A remote stage's store, into which other processes may write values too.
class ShareableStore {
 public:
  virtual ~ShareableStore() = default;

  /// The URL below which they are to write. From now on, all that is there belongs to the stage.
  virtual std::string share() = 0;
};

}  // namespace chunkwise::internal
