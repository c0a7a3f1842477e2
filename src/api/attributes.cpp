#include "chunkwise/attributes.hpp"

#include <mutex>

#include "api/group_state.hpp"
#include "api/state.hpp"
#include "base/threads/mutexes.hpp"
#include "format/attribute_edits.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

void update_attrs(Array& array, const std::string& json, const std::vector<std::string>& removed) {
  const AttrsEdit edit = attrs_update(json, removed);
  const ArrayState& state = ArrayState::of(array);
  if (auto* editor = dynamic_cast<AttrsEditor*>(state.own_store())) {
    const auto lock = state.contents().lock_for_writing();
    editor->edit_attrs(edit);
    return;
  }
  static BriefMutex mutex;
  const std::scoped_lock lock(mutex);
  array.set_attrs(edit(array.attrs()));
}

void update_attrs(Group& group, const std::string& json, const std::vector<std::string>& removed) {
  const AttrsEdit edit = attrs_update(json, removed);
  if (auto* editor = dynamic_cast<AttrsEditor*>(GroupState::of(group).stored.get())) {
    editor->edit_attrs(edit);
  } else {
    group.set_attrs(edit(group.attrs()));
  }
}

}  // namespace chunkwise
