#pragma once

#include <string>
#include <vector>

#include "chunkwise/storage.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

/// Removes the attributes named in `removed`, and sets those in the JSON object `json`. All others
/// stay, also those that another process has set meanwhile.
void update_attrs(Array& array, const std::string& json,
                  const std::vector<std::string>& removed = {});
void update_attrs(Group& group, const std::string& json,
                  const std::vector<std::string>& removed = {});

}  // namespace chunkwise
#pragma GCC visibility pop
