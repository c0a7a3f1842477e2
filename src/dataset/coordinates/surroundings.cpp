#include "dataset/coordinates/surroundings.hpp"

#include <algorithm>

#include "api/group_state.hpp"
#include "dataset/joining/joined.hpp"
#include "format/patterns.hpp"

namespace chunkwise::internal {

std::vector<Group> groups_around(const OpenedArray& operand, bool decode) {
  ScopeFinder finder;
  const auto scope_at = [&](const std::string& path) {
    return finder.scope_of(open_stored(path, false), path);
  };
  // "error" is said of the operand, and its coordinates may well come from another program.
  const Missing missing = operand.options.missing == "fill" ? Missing::Fill : Missing::Auto;
  std::vector<Group> groups;
  if (operand.options.concat.empty()) {
    for (const std::shared_ptr<StoredGroup>& group : scope_at(operand.path)) {
      groups.push_back(std::get<Group>(GroupState::present(StoredNode(group), decode, missing)));
    }
    return groups;
  }
  std::vector<Scope> scopes;
  for (const std::string& path : paths_matching(operand.path)) scopes.push_back(scope_at(path));
  if (std::ranges::any_of(scopes, &Scope::empty)) return {};
  const JoinOptions joining{operand.options.concat, decode ? Unpack::Always : Unpack::IfUnlike,
                            missing};
  return {GroupState::present(std::make_shared<JoinedGroups>(std::move(scopes), joining))};
}

std::optional<Array> array_named(const std::vector<Group>& groups, const std::string& name) {
  // An attribute is not trusted with a path.
  if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos) return {};
  for (const Group& group : groups) {
    if (!group.contains(name)) continue;
    const Group::Member member = group.member(name);
    if (const auto* array = std::get_if<Array>(&member)) return *array;
  }
  return {};
}

}  // namespace chunkwise::internal
