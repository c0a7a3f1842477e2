#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace chunkwise::internal {

// Object code under the text that it was compiled from, in CHUNKWISE_CACHE_DIR or else the user's
// cache folder. A cache that is absent, damaged, full or read-only only ever misses.

std::optional<std::string> find_object(std::string_view source);
void keep_object(std::string_view source, std::string_view object);

}  // namespace chunkwise::internal
