#include "dataset/coordinates/surroundings.hpp"

#include <algorithm>

#include "api/group_state.hpp"
#include "dataset/joining/joined.hpp"
#include "dataset/labelled/state.hpp"
#include "format/patterns.hpp"

namespace chunkwise::internal {

std::vector<Group> groups_around(const std::vector<std::string>& paths,
                                 const OpenOptions& options) {
  ScopeFinder finder;
  const auto scope_at = [&](const std::string& path) {
    return finder.scope_of(open_stored(path, false), path);
  };
  // "error" is said of the operand, and its coordinates may well come from another program.
  const Missing missing = options.missing == "fill" ? Missing::Fill : Missing::Auto;
  std::vector<Group> groups;
  if (options.concat.empty()) {
    for (const std::shared_ptr<StoredGroup>& group : scope_at(paths.front())) {
      groups.push_back(
          std::get<Group>(GroupState::present(StoredNode(group), options.decode, missing)));
    }
    return groups;
  }
  std::vector<Scope> scopes;
  scopes.reserve(paths.size());
  for (const std::string& path : paths) scopes.push_back(scope_at(path));
  if (std::ranges::any_of(scopes, &Scope::empty)) return {};
  const JoinOptions joining{options.concat, options.decode ? Unpack::Always : Unpack::IfUnlike,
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

Surroundings::Surroundings(const OpenedArray& operand, bool decode)
    : dataset_(operand.dataset), decode_(decode) {
  if (dataset_) {
    const DatasetState& state = DatasetState::of(*dataset_);
    if (state.attrs.json != "{}") attrs = state.attrs;
    unlimited = state.habits.unlimited;
    return;
  }
  OpenOptions options = operand.options;
  options.decode = decode;
  options.concat = dimension_to_join(operand.path, options.concat);
  const bool is_joined = !options.concat.empty();
  const std::vector<std::string> paths =
      is_joined ? paths_matching(operand.path) : std::vector{operand.path};
  groups_ = groups_around(paths, options);
  if (groups_.empty()) return;
  attrs = typed_attrs(groups_.front());
  const Array stored = is_joined ? open_array(paths.front(), {.decode = false}) : operand.array;
  unlimited = habits_of({{"", stored}}).unlimited;
}

std::optional<Array> Surroundings::find(const std::string& name) const {
  if (!dataset_) return array_named(groups_, name);
  if (!DatasetState::of(*dataset_).arrays.contains(name)) return std::nullopt;
  return dataset_->array(name, decode_);
}

}  // namespace chunkwise::internal
