#include "store/files/path_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "store/background.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

PathLock::PathLock(std::string path, int access, int operation)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), access | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) {
    failure_ = errno;
    if (failure_ == ENOENT || failure_ == ENOTDIR) {
      state_ = State::Absent;
    } else if (failure_ != EACCES && failure_ != EISDIR) {
      fail_io("open", path_, failure_);
    }
  } else if (flock(descriptor_, operation | LOCK_NB) == 0) {
    state_ = State::Held;
  } else {
    failure_ = errno;
    if (failure_ == EWOULDBLOCK) state_ = State::Busy;
  }
}

PathLock::PathLock(PathLock&& other) noexcept
    : path_(std::move(other.path_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      failure_(other.failure_),
      state_(other.state_) {}

PathLock::~PathLock() {
  if (descriptor_ < 0) return;
  // Closing would not do, if a forked child has the descriptor too.
  flock(descriptor_, LOCK_UN);
  close(descriptor_);
}

PathLock PathLock::attempt(const std::string& path) {
  for (int access = O_RDONLY;;) {
    PathLock lock(path, access, LOCK_EX);
    if (lock.failure_ == EBADF && access == O_RDONLY) {
      access = O_RDWR;  // NFS locks only what is open for writing.
    } else if (lock.state_ != State::Held || lock.is_in_place()) {
      return lock;
    }
  }
}

PathLock PathLock::attempt_shared(const std::string& path) { return {path, O_RDONLY, LOCK_SH}; }

PathLock PathLock::await(const std::string& path) {
  using std::chrono::milliseconds;
  // A blocking call could not be interrupted on a worker.
  for (milliseconds pause(1);; pause = std::min(2 * pause, milliseconds(16))) {
    if (PathLock lock = attempt(path); lock.state_ != State::Busy) return lock;
    sleep_or_stop(pause);
  }
}

bool PathLock::is_in_place() const {
  struct stat named{};
  if (stat(path_.c_str(), &named) != 0) return state_ == State::Absent;
  struct stat opened{};
  if (descriptor_ < 0) return state_ != State::Absent;
  return fstat(descriptor_, &opened) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

}  // namespace chunkwise::internal
