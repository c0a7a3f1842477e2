#pragma once

#include <memory>
#include <string>

#include "store/store.hpp"

namespace chunkwise::internal {

/// The folder for temporary files.
std::string temporary_root();

/// An empty folder in that for temporary files. It goes, with all in it, with the last pointer.
std::shared_ptr<const std::string> make_temporary_folder();

/// The path of a key's file or folder, for libraries that read nothing else. Of a remote key it is
/// that of a temporary copy, which lasts as long as the pointer. Messages should name
/// `store.describe(key)` instead.
std::shared_ptr<const std::string> local_path_of(const Store& store, const std::string& key);

}  // namespace chunkwise::internal
