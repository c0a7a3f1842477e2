#pragma once

#include <memory>

#include "chunkwise/storage.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// What a Group handle points at.
class GroupState {
 public:
  static const GroupState& of(const Group& group) { return *group.state_; }

  /// The handle for a stored array or group. `decode` applies the CF attributes of arrays.
  static Group::Member present(const StoredNode& node, bool decode);

  std::shared_ptr<StoredGroup> stored;
  bool decode = true;
};

}  // namespace chunkwise::internal
