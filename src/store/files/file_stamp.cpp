#include "store/files/file_stamp.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/packing.hpp"
#include "store/files/file.hpp"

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

std::string identity_of_folder(const std::string& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_TYPE | STATX_INO | STATX_BTIME, &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return {};
    fail_io("read", path, errno);
  }
  if (!S_ISDIR(status.stx_mode)) return {};
  // File systems reuse an inode at once, so this takes what they know of its making too. The time
  // of birth moves in steps of milliseconds, and the generation with each new folder.
  if ((status.stx_mask & STATX_BTIME) == 0) status.stx_btime = {};
  long generation = 0;
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0 && errno != EACCES && errno != ENOENT) fail_io("open", path, errno);
  if (folder >= 0) {
    ioctl(folder, FS_IOC_GETVERSION, &generation);
    close(folder);
  }
  return packed_text(status.stx_ino, generation, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

}  // namespace chunkwise::internal
