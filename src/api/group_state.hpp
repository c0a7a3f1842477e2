#pragma once

#include <memory>

#include "chunkwise/storage.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

class JoinedGroups;

/// What a Group handle points at.
class GroupState {
 public:
  static const GroupState& of(const Group& group) { return *group.state_; }

  /// The handle for a stored array or group. `decode` applies the CF attributes of arrays.
  static Group::Member present(const StoredNode& node, bool decode,
                               Missing missing = Missing::Auto);
  static Group present(std::shared_ptr<const JoinedGroups> joined);

  /// Of joined groups, the first.
  std::shared_ptr<StoredGroup> stored;
  bool decode = true;
  Missing missing = Missing::Auto;
  std::shared_ptr<const JoinedGroups> joined{};
};

/// Joined groups have the types of the first.
Attrs typed_attrs(const Group& group);

/// The option `missing` from its word, and back. Throws ValueError for a bad word.
Missing missing_named(const std::string& word);
std::string name_of(Missing missing);

}  // namespace chunkwise::internal
