#include "store/file_stamp.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "store/file.hpp"

namespace chunkwise::internal {

std::optional<FileStamp> stamp_of(const std::string& path) {
  struct stat status{};
  for (std::filesystem::path file = path; stat(file.c_str(), &status) != 0;
       file = file.parent_path()) {
    if (errno == ENOENT) return std::nullopt;
    if (errno != ENOTDIR) fail_io("read", path, errno);
  }
  return FileStamp{status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace chunkwise::internal
