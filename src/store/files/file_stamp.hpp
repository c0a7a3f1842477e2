#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace chunkwise::internal {

/// What changes when a file is written or replaced.
struct FileStamp {
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;

  bool operator==(const FileStamp&) const = default;
};

/// Of the file at an absolute path, or of the one that the path goes on into, such as a zip file.
/// Empty if it is absent.
std::optional<FileStamp> stamp_of(const std::string& path);

/// Bytes that tell a folder from another that takes its place, whatever is done to the files in it.
/// They are empty if no folder is at that path.
std::string identity_of_folder(const std::string& path);

}  // namespace chunkwise::internal
