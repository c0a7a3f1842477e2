#pragma once

#include <memory>
#include <string>

#include "store/hidden_path.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

/// The folder for temporary files.
std::string temporary_root();

/// An empty folder below `root`. It goes, with all in it, with the last pointer, or after a kill
/// when the next one is made there.
std::shared_ptr<const HiddenPath> make_scratch_folder(const std::string& root);

/// An empty folder for this user alone, below `temporary_root`. It goes in the same way.
std::shared_ptr<const std::string> make_temporary_folder();

/// The path of a key's file or folder, for libraries that read nothing else. Of a remote key it is
/// that of a temporary copy, which lasts as long as the pointer. Messages should name
/// `store.describe(key)` instead.
std::shared_ptr<const std::string> local_path_of(const Store& store, const std::string& key);

}  // namespace chunkwise::internal
