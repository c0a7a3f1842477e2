#include "store/hidden_path.hpp"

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
#include "store/file.hpp"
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

void remove_quietly(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void remove_leftovers(const std::string& start) {
  remove_quietly(start + kDiscarded);
  for (int number = 0;; ++number) {
    const std::string path = start + std::to_string(number);
    if (struct stat status{}; lstat(path.c_str(), &status) != 0) return;
    const PathLock lock = PathLock::attempt(path);
    if (lock.state() == PathLock::State::Held) remove_quietly(path);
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
    if (lock.state() == PathLock::State::Held) remove_quietly(path);
  }
  rmdir(workroom.c_str());
}

/// Returns false if another user, who could tamper with the work, has something of that name.
bool make_workroom(const std::string& workroom, const std::string& target) {
  if (mkdir(workroom.c_str(), 0777) == 0) return true;
  if (errno != EEXIST) fail_io("create", target, errno);
  struct stat status{};
  return lstat(workroom.c_str(), &status) != 0 ||
         (S_ISDIR(status.st_mode) && status.st_uid == geteuid());
}

void move_away(const std::string& path, const std::string& hidden) {
  if (std::rename(path.c_str(), hidden.c_str()) != 0 && errno != ENOENT) {
    fail_io("remove", path, errno);
  }
  std::error_code error;
  fs::remove_all(hidden, error);
  if (error && error.value() != ENOENT) fail_io("remove", hidden, error.value());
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
  if (lock_->is_in_place()) remove_quietly(path_);
  if (!workroom_.empty()) rmdir(workroom_.c_str());  // It stays while others use it.
}

void HiddenPath::make_file(const std::string& start) {
  for (int number = 0;; ++number) {
    path_ = start + std::to_string(number);
    const int file = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno == EEXIST) continue;
    if (file < 0) fail_io("create", target_, errno);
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
    if (mkdir(path_.c_str(), 0777) == 0) {
      if (lock()) return;
    } else if (errno != ENOENT) {  // The last to leave the workroom may have removed it just now.
      fail_io("create", target_, errno);
    }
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

bool discard_path(const std::string& path) {
  const std::string start = name_start(fs::path(path).parent_path(), fs::path(path).filename());
  remove_leftovers(start);
  if (unlink(path.c_str()) == 0) return true;
  if (errno == ENOENT) return false;
  if (errno != EISDIR && errno != EPERM) fail_io("remove", path, errno);
  std::optional<HiddenPath> hidden;
  try {
    hidden.emplace(path, HiddenPath::Kind::Folder);
  } catch (const IoError& error) {
    // Removing must work on a full disk, which has no room for a new folder.
    if (error.code() != ENOSPC && error.code() != EDQUOT) throw;
  }
  move_away(path, (hidden ? hidden->path() + '/' : start) + kDiscarded);
  return true;
}

std::string nearest_folder(const std::string& folder) {
  fs::path path = folder;
  std::error_code error;
  while (!fs::exists(path, error) && path.has_relative_path()) path = path.parent_path();
  return path;
}

}  // namespace chunkwise::internal
