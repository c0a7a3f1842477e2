#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace chunkwise::internal {

// A store that cannot rename shows a tree only once it is whole, by the order of its writes.

/// Whether readers take the key as a sign that an array or a group is there.
bool is_entrance(std::string_view key);

/// Whether the key is an entrance, or holds attributes.
bool is_metadata(std::string_view key);

/// In the order in which they are to appear: values, then entrances from the deepest up. The keys
/// of one wave may be written at once.
std::vector<std::vector<std::string>> in_waves(const std::vector<std::string>& keys);

}  // namespace chunkwise::internal
