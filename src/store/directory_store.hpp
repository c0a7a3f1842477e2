#pragma once

#include <string>

#include "store/store.hpp"

namespace chunkwise::internal {

/// The files below the folder at the absolute path `root`. Uploads and stages are written beside
/// their place under a hidden name, synced, and renamed. Folders are made as needed.
StorePtr make_directory_store(const std::string& root);

}  // namespace chunkwise::internal
