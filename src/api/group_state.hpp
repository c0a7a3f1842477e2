#pragma once

#include <memory>

#include "chunkwise/bytes.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/storage.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// The members of several stored groups, seen as those of one. Immutable.
class JoinedMembers {
 public:
  virtual ~JoinedMembers() = default;

  [[nodiscard]] virtual std::shared_ptr<StoredGroup> first_group() const = 0;
  /// Those of any of the groups.
  [[nodiscard]] virtual std::vector<std::string> names() const = 0;
  [[nodiscard]] virtual bool contains(const std::string& name) const = 0;
  /// One that it `contains`.
  [[nodiscard]] virtual Group::Member member(const std::string& name) const = 0;
  [[nodiscard]] virtual std::string attrs() const = 0;
  /// The paths and the options that open them again.
  [[nodiscard]] virtual Origin origin() const = 0;
};

/// What a Group handle points at.
class GroupState {
 public:
  static const GroupState& of(const Group& group) {
    if (!group.state_) throw ValueError("this Group is empty: it was moved from");
    return *group.state_;
  }

  /// The handle for a stored array or group. `decode` applies the CF attributes of arrays.
  static Group::Member present(const StoredNode& node, bool decode,
                               Missing missing = Missing::Auto);
  static Group present(std::shared_ptr<const JoinedMembers> joined);

  /// Of joined groups, the first.
  std::shared_ptr<StoredGroup> stored;
  bool decode = true;
  Missing missing = Missing::Auto;
  std::shared_ptr<const JoinedMembers> joined{};
};

// These throw ValueError, with the path, for a member of the other kind.
Array expect_array(const Group::Member& member);
Group expect_group(const Group::Member& member);

/// Joined groups have the types of the first.
Attrs typed_attrs(const Group& group);

/// The option `missing` from its word, and back. Throws ValueError for a bad word.
Missing missing_named(const std::string& word);
std::string name_of(Missing missing);

}  // namespace chunkwise::internal
