#pragma once

#include <memory>

#include "store/store.hpp"

namespace chunkwise::internal {

/// The same bytes as `value`, for holding as long as an array lives. A local file then gives up its
/// descriptor while many others are in use, and is opened again for the next read. That read throws
/// StaleError if the file has meanwhile been replaced or removed, and any read does once it has
/// been written in place. The result has no `file()`. A value that is null or no local file comes
/// back as it is.
std::unique_ptr<Value> kept_file(std::unique_ptr<Value> value);

}  // namespace chunkwise::internal
