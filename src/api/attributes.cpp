#include "chunkwise/attributes.hpp"

#include <mutex>
#include <nlohmann/json.hpp>

#include "api/group_state.hpp"
#include "api/state.hpp"
#include "base/threads/mutexes.hpp"
#include "codec/json.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// Sets the members of the object `json`, and removes those named. Throws ValueError for bad text.
AttrsEdit attrs_update(const std::string& json, const std::vector<std::string>& removed) {
  return [set = parse_json(Attrs::parse(json).text()), removed](const std::string& old) {
    Json attrs = parse_json(old);
    for (const std::string& name : removed) attrs.erase(name);
    attrs.update(set);
    return dump_json(attrs);
  };
}

}  // namespace

void update_attrs(Array& array, const std::string& json, const std::vector<std::string>& removed) {
  const AttrsEdit edit = attrs_update(json, removed);
  const ArrayState& state = ArrayState::of(array);
  if (StoredArray* stored = state.own_store()) {
    const auto lock = state.contents().lock_for_writing();
    stored->edit_attrs(edit);
    return;
  }
  static BriefMutex mutex;
  const std::scoped_lock lock(mutex);
  array.set_attrs(edit(array.attrs()));
}

void update_attrs(Group& group, const std::string& json, const std::vector<std::string>& removed) {
  GroupState::of(group).stored->edit_attrs(attrs_update(json, removed));
}

}  // namespace chunkwise
