#include <fmt/format.h>

#include "api/group_state.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "format/attributes.hpp"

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

}  // namespace

Group::Member GroupState::present(const StoredNode& node, bool decode) {
  if (const auto* array = std::get_if<std::shared_ptr<StoredArray>>(&node)) {
    std::optional<CfDecoding> decoding;
    try {
      if (decode) decoding = cf_decoding((*array)->attrs(), (*array)->blocks()->dtype());
    } catch (const DataError& error) {
      fail<DataError>("{}: {}", (*array)->path(), error.what());
    }
    return ArrayState::whole(std::make_shared<Contents>(*array, std::move(decoding)));
  }
  return Group(std::make_shared<GroupState>(std::get<std::shared_ptr<StoredGroup>>(node), decode));
}

Group::Group(std::shared_ptr<GroupState> state) : state_(std::move(state)) {}

std::string Group::path() const { return state_->stored->path(); }
std::vector<std::string> Group::names() const { return state_->stored->names(); }
std::string Group::attrs() const { return state_->stored->attrs(); }
void Group::set_attrs(const std::string& json) { state_->stored->set_attrs(checked_attrs(json)); }

bool Group::contains(const std::string& name) const {
  try {
    return state_->stored->member(name).has_value();
  } catch (const DataError&) {
    return true;  // It is there, though it cannot be opened.
  }
}

Group::Member Group::member(const std::string& name) const {
  const std::optional<StoredNode> node = state_->stored->member(name);
  if (!node) {
    fail<KeyError>("{} has no member '{}'; its members are: {}", path(), name,
                   fmt::join(names(), ", "));
  }
  return GroupState::present(*node, state_->decode);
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
  if (options.mode != "r" && options.mode != "r+") {
    fail<ValueError>(R"(mode must be "r" or "r+", not "{}")", options.mode);
  }
  return GroupState::present(open_stored(path, options.mode == "r+"), options.decode);
}

Array open_array(const std::string& path, const OpenOptions& options) {
  return expect_array(open(path, options), path);
}

Group open_group(const std::string& path, const OpenOptions& options) {
  return expect_group(open(path, options), path);
}

}  // namespace chunkwise
