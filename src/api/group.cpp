#include <fmt/format.h>

#include "api/group_state.hpp"
#include "api/joining/joined.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "format/attributes.hpp"
#include "format/patterns.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

Array expect_array(const Group::Member& member, const std::string& path) {
  if (const auto* array = std::get_if<Array>(&member)) return *array;
  fail<ValueError>("{} is a group, not an array; its members are: {}", path,
                   fmt::join(std::get<Group>(member).names(), ", "));
}

Group expect_group(const Group::Member& member, const std::string& path) {
  if (const auto* group = std::get_if<Group>(&member)) return *group;
  fail<ValueError>("{} is an array, not a group", path);
}

bool allows_writes(const std::string& mode) {
  if (mode != "r" && mode != "r+") fail<ValueError>(R"(mode must be "r" or "r+", not "{}")", mode);
  return mode == "r+";
}

}  // namespace

bool internal::refuses_absent(const std::string& missing) {
  if (missing != "fill" && missing != "error") {
    fail<ValueError>(R"(missing must be "fill" or "error", not "{}")", missing);
  }
  return missing == "error";
}

Group::Member GroupState::present(const StoredNode& node, bool decode, bool refuse_absent) {
  if (const auto* array = std::get_if<std::shared_ptr<StoredArray>>(&node)) {
    if (refuse_absent) (*array)->refuse_absent_chunks();
    std::optional<CfDecoding> decoding;
    try {
      if (decode) decoding = cf_decoding((*array)->attrs(), (*array)->blocks()->dtype());
    } catch (const DataError& error) {
      fail<DataError>("{}: {}", (*array)->path(), error.what());
    }
    return ArrayState::whole(std::make_shared<Contents>(*array, std::move(decoding)));
  }
  return Group(std::make_shared<GroupState>(std::get<std::shared_ptr<StoredGroup>>(node), decode,
                                            refuse_absent));
}

Group GroupState::present(std::shared_ptr<const JoinedGroups> joined) {
  const auto state = std::make_shared<GroupState>(joined->first_group());
  state->joined = std::move(joined);
  return Group(state);
}

Group::Group(std::shared_ptr<GroupState> state) : state_(std::move(state)) {}

std::string Group::path() const { return state_->stored->path(); }

std::vector<std::string> Group::names() const {
  return state_->joined ? state_->joined->names() : state_->stored->names();
}

std::string Group::attrs() const {
  return state_->joined ? state_->joined->attrs() : state_->stored->attrs();
}

void Group::set_attrs(const std::string& json) { state_->stored->set_attrs(checked_attrs(json)); }

bool Group::contains(const std::string& name) const {
  try {
    return state_->joined ? state_->joined->contains(name)
                          : state_->stored->member(name).has_value();
  } catch (const DataError&) {
    return true;  // It is there, though it cannot be opened.
  }
}

Group::Member Group::member(const std::string& name) const {
  if (state_->joined) {
    if (state_->joined->contains(name)) return state_->joined->member(name);
  } else if (const std::optional<StoredNode> node = state_->stored->member(name)) {
    return GroupState::present(*node, state_->decode, state_->refuse_absent);
  }
  fail<KeyError>("{} has no member '{}'; its members are: {}", path(), name,
                 fmt::join(names(), ", "));
}

Array Group::array(const std::string& name) const {
  return expect_array(member(name), path() + "/" + name);
}

Group Group::group(const std::string& name) const {
  return expect_group(member(name), path() + "/" + name);
}

void Group::erase(const std::string& name) {
  if (!contains(name)) fail<KeyError>("{} has no member '{}'", path(), name);
  state_->stored->erase(name);
}

Group::Member open(const std::string& path, const OpenOptions& options) {
  if (!options.concat.empty()) return open(paths_matching(path), options);
  const bool refuse_absent = refuses_absent(options.missing);
  return GroupState::present(open_stored(path, allows_writes(options.mode)), options.decode,
                             refuse_absent);
}

Array open_array(const std::string& path, const OpenOptions& options) {
  return expect_array(open(path, options), path);
}

Group open_group(const std::string& path, const OpenOptions& options) {
  return expect_group(open(path, options), path);
}

Group::Member open(const std::vector<std::string>& paths, const OpenOptions& options) {
  if (allows_writes(options.mode)) {
    throw ValueError(R"(joined files are read-only; open one alone with mode="r+" to write)");
  }
  return open_joined(paths, {options.concat, options.decode ? Unpack::Always : Unpack::Never,
                             refuses_absent(options.missing)});
}

Array open_array(const std::vector<std::string>& paths, const OpenOptions& options) {
  const Group::Member member = open(paths, options);
  return expect_array(member, paths.front());
}

Group open_group(const std::vector<std::string>& paths, const OpenOptions& options) {
  const Group::Member member = open(paths, options);
  return expect_group(member, paths.front());
}

Group::Member open(std::initializer_list<std::string> paths, const OpenOptions& options) {
  return open(std::vector(paths), options);
}

Array open_array(std::initializer_list<std::string> paths, const OpenOptions& options) {
  return open_array(std::vector(paths), options);
}

Group open_group(std::initializer_list<std::string> paths, const OpenOptions& options) {
  return open_group(std::vector(paths), options);
}

}  // namespace chunkwise
