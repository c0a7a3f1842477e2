#pragma once

#include <memory>
#include <string>

#include "store/files/hidden_path.hpp"

namespace chunkwise::internal {

/// The folder for temporary files: `chosen`, or else the configuration's, or else the system's.
std::string temporary_root(std::string chosen = "");

/// An empty folder below `root`. It goes, with all in it, with the last pointer, or after a kill
/// when the next one is made there.
std::shared_ptr<const HiddenPath> make_scratch_folder(const std::string& root);

}  // namespace chunkwise::internal
