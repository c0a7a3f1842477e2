#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "api/group_state.hpp"
#include "chunkwise/storage.hpp"
#include "dataset/joining/scope.hpp"

namespace chunkwise::internal {

/// The arrays or groups at `paths` as one. Throws ValueError if they do not fit together.
Group::Member open_joined(const std::vector<std::string>& paths, const JoinOptions& options);

/// The same group of several files, seen as one. Immutable.
class JoinedGroups final : public JoinedMembers {
 public:
  /// Puts the files in order, and checks that their other coordinates are equal.
  JoinedGroups(std::vector<Scope> scopes, JoinOptions options);

  [[nodiscard]] std::shared_ptr<StoredGroup> first_group() const override {
    return scopes_.front().front();
  }
  [[nodiscard]] std::vector<std::string> names() const override {
    return {names_.begin(), names_.end()};
  }
  [[nodiscard]] bool contains(const std::string& name) const override;
  [[nodiscard]] Group::Member member(const std::string& name) const override;
  [[nodiscard]] std::string attrs() const override;
  [[nodiscard]] Origin origin() const override;

 private:
  [[nodiscard]] JoinedGroups subgroup(const std::string& name) const;

  std::vector<Scope> scopes_;
  JoinOptions options_;
  std::set<std::string> names_;
  /// Whether each file is one moment, with a time that has no axis.
  bool stacks_ = false;
  /// For the name of bounds, that of their coordinate.
  std::map<std::string, std::string> bounded_;
  /// The coordinates that were found equal in all files.
  std::set<std::string> common_;
};

}  // namespace chunkwise::internal
