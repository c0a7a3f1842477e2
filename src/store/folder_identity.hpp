#pragma once

#include <cstdint>
#include <string>

namespace chunkwise::internal {

/// What tells a folder from another that takes its place, whatever is done to the files in it.
/// File systems reuse an inode at once, so this has also what they know of its making.
struct FolderIdentity {
  std::uint64_t inode = 0;
  long generation = 0;
  std::int64_t birth_seconds = 0;
  std::uint32_t birth_nanoseconds = 0;

  bool operator==(const FolderIdentity&) const = default;
};

/// All zeros if no folder is at that path.
FolderIdentity identity_of_folder(const std::string& path);

}  // namespace chunkwise::internal
