#pragma once

#include <functional>
#include <string>
#include <vector>

namespace chunkwise::internal {

/// From the JSON text of attributes to the `Attrs::text` of new ones. It may be called again.
using AttrsEdit = std::function<std::string(const std::string&)>;

/// Sets the members of the object `json`, and removes those named. Throws ValueError for bad text.
AttrsEdit attrs_update(const std::string& json, std::vector<std::string> removed);

/// What a stored array or group also is if other processes may be changing its attributes.
class AttrsEditor {
 public:
  virtual ~AttrsEditor() = default;

  virtual void edit_attrs(const AttrsEdit& edit) = 0;
};

}  // namespace chunkwise::internal
