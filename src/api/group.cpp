#include <fmt/format.h>

#include <cerrno>

#include "api/group_state.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "format/attributes.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// A clause that lists the members, for the end of an error message.
std::string members_text(const Group& group) {
  try {
    return fmt::format("; its members are: {}", fmt::join(group.names(), ", "));
  } catch (const IoError& error) {
    if (error.code() != ENOTSUP) throw;
    return "";  // A web server lists nothing.
  }
}

}  // namespace

Array internal::expect_array(const Group::Member& member) {
  if (const auto* array = std::get_if<Array>(&member)) return *array;
  const auto& group = std::get<Group>(member);
  fail<ValueError>("{} is a group, not an array{}", group.path(), members_text(group));
}

Group internal::expect_group(const Group::Member& member) {
  if (const auto* group = std::get_if<Group>(&member)) return *group;
  const StoredArray* stored = ArrayState::of(std::get<Array>(member)).contents().stored();
  fail<ValueError>("{} is an array, not a group",
                   stored != nullptr ? stored->path() : "what is joined");
}

Missing internal::missing_named(const std::string& word) {
  for (const Missing missing : {Missing::Auto, Missing::Fill, Missing::Error}) {
    if (word == name_of(missing)) return missing;
  }
  fail<ValueError>(R"(missing must be "auto", "fill" or "error", not "{}")", word);
}

std::string internal::name_of(Missing missing) {
  if (missing == Missing::Auto) return "auto";
  return missing == Missing::Fill ? "fill" : "error";
}

Attrs internal::typed_attrs(const Group& group) {
  return {group.attrs(), GroupState::of(group).stored->attr_types()};
}

Group::Member GroupState::present(const StoredNode& node, bool decode, Missing missing) {
  if (const auto* array = std::get_if<std::shared_ptr<StoredArray>>(&node)) {
    (*array)->set_missing(missing);
    return ArrayState::whole(std::make_shared<Contents>(*array, decode));
  }
  return Group(
      std::make_shared<GroupState>(std::get<std::shared_ptr<StoredGroup>>(node), decode, missing));
}

Group GroupState::present(std::shared_ptr<const JoinedMembers> joined) {
  const auto state = std::make_shared<GroupState>(joined->first_group());
  state->joined = std::move(joined);
  return Group(state);
}

Group::Group(std::shared_ptr<GroupState> state) : state_(std::move(state)) {}

std::string Group::path() const { return GroupState::of(*this).stored->path(); }

std::vector<std::string> Group::names() const {
  return GroupState::of(*this).joined ? GroupState::of(*this).joined->names()
                                      : GroupState::of(*this).stored->names();
}

std::string Group::attrs() const {
  return GroupState::of(*this).joined ? GroupState::of(*this).joined->attrs()
                                      : GroupState::of(*this).stored->attrs();
}

void Group::set_attrs(const std::string& json) {
  GroupState::of(*this).stored->set_attrs(Attrs::parse(json).text());
}

bool Group::contains(const std::string& name) const {
  try {
    return GroupState::of(*this).joined ? GroupState::of(*this).joined->contains(name)
                                        : GroupState::of(*this).stored->member(name).has_value();
  } catch (const DataError&) {
    return true;  // It is there, though it cannot be opened.
  }
}

Group::Member Group::member(const std::string& name) const {
  if (GroupState::of(*this).joined) {
    if (GroupState::of(*this).joined->contains(name))
      return GroupState::of(*this).joined->member(name);
  } else if (const std::optional<StoredNode> node = GroupState::of(*this).stored->member(name)) {
    return GroupState::present(*node, GroupState::of(*this).decode, GroupState::of(*this).missing);
  }
  fail<KeyError>("{} has no member '{}'{}", path(), name, members_text(*this));
}

Array Group::array(const std::string& name) const { return expect_array(member(name)); }

Group Group::group(const std::string& name) const { return expect_group(member(name)); }

void Group::erase(const std::string& name) {
  if (!contains(name)) fail<KeyError>("{} has no member '{}'", path(), name);
  GroupState::of(*this).stored->erase(name);
}

}  // namespace chunkwise
