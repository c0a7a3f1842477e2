#pragma once

#include <functional>
#include <string>
#include <vector>

namespace chunkwise::internal {

/// From the JSON text of attributes to the `Attrs::text` of new ones. It may be called again.
using AttrsEdit = std::function<std::string(const std::string&)>;

/// Sets the members of the object `json`, and removes those named. Throws ValueError for bad text.
AttrsEdit attrs_update(const std::string& json, std::vector<std::string> removed);

/// The `Attrs::text` that makes to the `stored` attributes the changes from `shown` to `wanted`. A
/// decoded array shows only some of its attributes, and the others must stay.
std::string with_same_changes(const std::string& stored, const std::string& shown,
                              const std::string& wanted);

/// What a stored array or group also is if other processes may be changing its attributes.
class AttrsEditor {
 public:
  virtual ~AttrsEditor() = default;

  virtual void edit_attrs(const AttrsEdit& edit) = 0;
};

}  // namespace chunkwise::internal
