#include "store/folder_identity.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "store/file.hpp"

namespace chunkwise::internal {

FolderIdentity identity_of_folder(const std::string& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_TYPE | STATX_INO | STATX_BTIME, &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return {};
    fail_io("read", path, errno);
  }
  if (!S_ISDIR(status.stx_mode)) return {};
  FolderIdentity identity{.inode = status.stx_ino};
  if ((status.stx_mask & STATX_BTIME) != 0) {
    identity.birth_seconds = status.stx_btime.tv_sec;
    identity.birth_nanoseconds = status.stx_btime.tv_nsec;
  }
  // The time of birth moves in steps of milliseconds, and the generation with each new folder.
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0 && errno != EACCES && errno != ENOENT) fail_io("open", path, errno);
  if (folder >= 0) {
    ioctl(folder, FS_IOC_GETVERSION, &identity.generation);
    close(folder);
  }
  return identity;
}

}  // namespace chunkwise::internal
