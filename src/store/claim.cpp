#include "store/claim.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "store/background.hpp"
#include "store/files/file.hpp"
#include "store/files/folder_swap.hpp"

namespace chunkwise::internal {

namespace {

constexpr const char* kLockFile = ".chunkwise-lock";
/// Stands in for the lock on the number 0, where there are no locks.
constexpr const char* kTokenFile = ".chunkwise-token";
constexpr ClaimRequest::Range kEverything{0, ClaimRequest::kLast};

/// Whether `name` in `folder` is what `descriptor` has open.
bool is_named(int descriptor, int folder, const char* name) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && fstatat(folder, name, &named, 0) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/// Each number is a byte of the lock file. The file is empty, except that the holder of the number
/// 0 gives it a length until it is done.
class FolderClaim final : public Claim {
 public:
  explicit FolderClaim(const std::string& path)
      : path_(path), folder_(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    if (folder_ < 0) fail_io("open", path, errno);
  }
  FolderClaim(const FolderClaim&) = delete;
  FolderClaim& operator=(const FolderClaim&) = delete;

  ~FolderClaim() override {
    if (file_ >= 0) {
      if (has_marked_) std::ignore = ftruncate(file_, 0);
      // Closing would not unlock, if a forked child has the descriptor too.
      try_lock(kEverything, F_UNLCK);
      if (try_lock(kEverything, F_WRLCK) && is_file_in_place() && !is_marked()) {
        unlinkat(folder_, kLockFile, 0);
      }
      try_lock(kEverything, F_UNLCK);
      close(file_);
    }
    if (token_ >= 0) {
      if (holds()) unlinkat(folder_, kTokenFile, 0);
      close(token_);
    } else if (lacks_locks_) {
      end_wide_claim();
    }
    close(folder_);
  }

  /// Returns false if the file or the folder has gone during the wait.
  bool take(const ClaimRequest& request) {
    if (request.ranges.empty() || !open_file()) return true;
    for (const ClaimRequest::Range& range : request.ranges) {
      using std::chrono::milliseconds;
      // A blocking call could not be interrupted.
      for (milliseconds pause(1); !try_lock(range, request.exclusive ? F_WRLCK : F_RDLCK);
           pause = std::min(2 * pause, milliseconds(16))) {
        sleep_or_stop(pause);
      }
    }
    if (lacks_locks_) return take_without_locks(request);
    if (!is_file_in_place() || !holds()) return false;
    if (request.has_zero()) {
      follows_crash_ = is_marked();
      has_marked_ = ftruncate(file_, 1) == 0;
    }
    return true;
  }

  [[nodiscard]] bool holds() const override {
    return is_named(folder_, AT_FDCWD, path_.c_str()) &&
           (token_ < 0 || is_named(token_, folder_, kTokenFile));
  }
  [[nodiscard]] bool follows_crash() const override { return follows_crash_; }

 private:
  /// Returns false if the folder is not ours to write in, or has been removed. The write itself
  /// then reports that.
  bool open_file() {
    file_ = openat(folder_, kLockFile, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file_ < 0 && (errno == EACCES || errno == ENOENT)) return false;
    if (file_ < 0) fail_io("lock", path_, errno);
    // Whoever may write in the folder has to be able to lock the file.
    if (struct stat folder{}; fstat(folder_, &folder) == 0) {
      std::ignore = fchown(file_, static_cast<uid_t>(-1), folder.st_gid);
      fchmod(file_, folder.st_mode & DEFFILEMODE);
    }
    return true;
  }

  /// A dead holder cannot be told from a live one, so the later claim wins: it removes the token of
  /// the earlier. The token has a length if its claim has more numbers than 0.
  bool take_without_locks(const ClaimRequest& request) {
    if (!request.has_zero()) {
      end_wide_claim();
      return true;
    }
    follows_crash_ = unlinkat(folder_, kTokenFile, 0) == 0;
    if (!follows_crash_ && errno != ENOENT) fail_io("lock", path_, errno);
    token_ = openat(folder_, kTokenFile, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (token_ < 0 && errno == EEXIST) return false;
    if (token_ < 0 || (request.ranges.back().last > 0 && ftruncate(token_, 1) != 0)) {
      fail_io("lock", path_, errno);
    }
    return true;
  }

  void end_wide_claim() const {
    struct stat token{};
    if (fstatat(folder_, kTokenFile, &token, 0) == 0 && token.st_size != 0) {
      unlinkat(folder_, kTokenFile, 0);
    }
  }

  /// Returns false if another has the lock, and true also if the file system has no locks.
  bool try_lock(const ClaimRequest::Range& range, decltype(flock::l_type) type) {
    struct flock lock{};
    lock.l_type = type;
    lock.l_whence = SEEK_SET;
    lock.l_start = range.first;
    lock.l_len = range.last - range.first + 1;
    if (fcntl(file_, F_OFD_SETLK, &lock) == 0) return true;
    if (errno == EAGAIN || errno == EACCES) return false;
    lacks_locks_ = true;
    return true;
  }

  [[nodiscard]] bool is_file_in_place() const { return is_named(file_, folder_, kLockFile); }

  [[nodiscard]] bool is_marked() const {
    struct stat status{};
    return fstat(file_, &status) == 0 && status.st_size != 0;
  }

  std::string path_;
  /// While it is open, no other folder can get its inode number.
  int folder_;
  int file_ = -1;
  int token_ = -1;
  bool lacks_locks_ = false;
  bool has_marked_ = false;
  bool follows_crash_ = false;
};

}  // namespace

std::unique_ptr<Claim> claim_in_folder(const std::string& folder, const ClaimRequest& request) {
  for (;; check_stop()) {
    restore_if_swapped_out(folder);
    auto claim = std::make_unique<FolderClaim>(folder);
    if (claim->take(request)) return claim;
  }
}

}  // namespace chunkwise::internal
