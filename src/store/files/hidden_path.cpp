#include "store/files/hidden_path.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <utility>

#include "base/fail.hpp"
#include "store/files/file.hpp"
#include "store/files/file_system.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

constexpr const char* kDiscarded = "old";

/// Locks may not reach other machines, so those use other names.
std::string name_start(const fs::path& folder, const std::string& subject) {
  utsname machine{};
  uname(&machine);
  const std::string words = join_key(machine.nodename, subject);
  return folder / fmt::format("{}{:016x}-", kTemporaryPrefix, std::hash<std::string>()(words));
}

/// There is more than one only if another user has taken the name.
std::string workroom_in(const fs::path& folder, int number = 0) {
  return fmt::format("{}work{}", name_start(folder, std::to_string(geteuid())), number);
}

/// How the folders that are made until this machine restarts are named.
const std::string& boot_prefix() {
  static const std::string prefix = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    return fmt::format("{}{}.", kTemporaryPrefix, boot);
  }();
  return prefix;
}

bool predates_boot(const fs::path& path) {
  struct stat status{};
  timespec uptime{};
  return lstat(path.c_str(), &status) == 0 && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 &&
         status.st_mtime < std::time(nullptr) - uptime.tv_sec;
}

void remove_leftovers(const std::string& start) {
  file_system().remove(start + kDiscarded);
  for (int number = 0;; ++number) {
    const std::string path = start + std::to_string(number);
    if (struct stat status{}; lstat(path.c_str(), &status) != 0) return;
    const PathLock lock = PathLock::attempt(path);
    if (lock.state() == PathLock::State::Held) file_system().remove(path);
  }
}

/// Removes what dead processes have left in the workroom in `folder`.
void clear_workroom(const fs::path& folder) {
  const std::string workroom = workroom_in(folder);
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(workroom, error))) return;
  for (fs::directory_iterator at(workroom, error), end; !error && at != end; at.increment(error)) {
    const fs::path& path = at->path();
    const std::string name = path.filename();
    // A recent folder of another boot is that of another machine with the same name.
    if (!name.starts_with(kTemporaryPrefix) ||
        (!name.starts_with(boot_prefix()) && !predates_boot(path))) {
      continue;
    }
    const PathLock lock = PathLock::attempt(path);
    if (lock.state() != PathLock::State::Held) continue;
    // It may hold an array whose replacement was never synced.
    try {
      sync_path(folder);
      file_system().remove(path);
    } catch (const IoError&) {  // NOLINT(bugprone-empty-catch): the next save tries again
    }
  }
  rmdir(workroom.c_str());
}

/// Returns false if another user, who could tamper with the work, has something of that name.
bool make_workroom(const std::string& workroom, const std::string& target) {
  const int code = file_system().make_folder(workroom);
  if (code == 0) return true;
  if (code != EEXIST) fail_io("create", target, code);
  struct stat status{};
  return lstat(workroom.c_str(), &status) != 0 ||
         (S_ISDIR(status.st_mode) && status.st_uid == geteuid());
}

}  // namespace

HiddenPath::HiddenPath(std::string target, Kind kind)
    : target_(std::move(target)), beside_(nearest_folder(fs::path(target_).parent_path())) {
  const std::string start = name_start(beside_, fs::path(target_).lexically_relative(beside_));
  remove_leftovers(start);
  if (kind == Kind::File) {
    make_file(start);
    return;
  }
  // A killed save may have begun before the folders above its target were made.
  for (fs::path above = target_; above.has_relative_path(); above = above.parent_path()) {
    clear_workroom(above);
  }
  clear_workroom("/");
  try {
    make_folder();
  } catch (const IoError&) {
    rmdir(workroom_.c_str());
    throw;
  }
}

HiddenPath::~HiddenPath() {
  if (!is_kept_ && lock_->is_in_place()) file_system().remove(path_);
  if (!workroom_.empty()) rmdir(workroom_.c_str());  // It stays while others use it.
}

void HiddenPath::make_file(const std::string& start) {
  for (int number = 0;; ++number) {
    path_ = start + std::to_string(number);
    const int file = file_system().create(path_, O_WRONLY | O_EXCL);
    if (file == -EEXIST) continue;
    if (file < 0) fail_io("create", target_, -file);
    close(file);
    if (lock()) return;
  }
}

void HiddenPath::make_folder() {
  for (;;) {
    for (int number = 0; !make_workroom(workroom_ = workroom_in(beside_, number), target_);) {
      ++number;
    }
    path_ = join_key(workroom_, boot_prefix() + unique_suffix());
    const int code = file_system().make_folder(path_);
    if (code == 0 && lock()) return;
    // The last to leave the workroom may have removed it just now.
    if (code != 0 && code != ENOENT) fail_io("create", target_, code);
  }
}

bool HiddenPath::lock() {
  try {
    lock_.emplace(PathLock::attempt(path_));
  } catch (const IoError&) {
    std::remove(path_.c_str());
    throw;
  }
  return lock_->state() == PathLock::State::Held || lock_->state() == PathLock::State::Unsupported;
}

void HiddenPath::check_in_place() const {
  if (!lock_->is_in_place()) {
    fail<StaleError>("{} was removed while {} was being written in it", path_, target_);
  }
}

void HiddenPath::keep_unless(const std::function<void()>& sync) {
  is_kept_ = true;
  sync();
  is_kept_ = false;
}

void discard_path(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  const std::string start = name_start(folder, fs::path(path).filename());
  remove_leftovers(start);
  if (unlink(path.c_str()) == 0) return sync_path(folder);
  if (errno == ENOENT) return;
  if (errno != EISDIR && errno != EPERM) fail_io("remove", path, errno);
  std::optional<HiddenPath> hidden;
  try {
    hidden.emplace(path, HiddenPath::Kind::Folder);
  } catch (const IoError& error) {
    // Removing must work on a full disk, which has no room for a new folder.
    if (error.code() != ENOSPC && error.code() != EDQUOT) throw;
  }
  const std::string away = (hidden ? hidden->path() + '/' : start) + kDiscarded;
  const int code = file_system().rename(path, away, 0);
  if (code != 0 && code != ENOENT) fail_io("remove", path, code);
  const auto sync = [&] { sync_path(folder); };
  hidden ? hidden->keep_unless(sync) : sync();
  remove_path(away);
}

}  // namespace chunkwise::internal
