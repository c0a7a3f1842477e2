#include "store/hidden_path.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "store/file.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

constexpr const char* kDiscarded = "old";

/// Locks may not reach other machines, so those use other names.
std::string name_start(const fs::path& folder, const fs::path& target) {
  utsname machine{};
  uname(&machine);
  const std::string words = join_key(machine.nodename, target.lexically_relative(folder).native());
  return folder / fmt::format("{}{:016x}-", kTemporaryPrefix, std::hash<std::string>()(words));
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

}  // namespace

HiddenPath::HiddenPath(std::string target, Kind kind) : target_(std::move(target)) {
  const fs::path folder = nearest_folder(fs::path(target_).parent_path());
  const std::string start = name_start(folder, target_);
  remove_leftovers(start);
  // A killed save may have begun before the folders above its target were made.
  for (fs::path above = folder; kind == Kind::Folder && above.has_relative_path();) {
    above = above.parent_path();
    remove_leftovers(name_start(above, target_));
  }
  for (int number = 0; path_ = start + std::to_string(number), !claim(kind); ++number) {
  }
}

HiddenPath::~HiddenPath() {
  if (lock_->is_in_place()) remove_quietly(path_);
}

bool HiddenPath::claim(Kind kind) {
  const int made = kind == Kind::Folder
                       ? mkdir(path_.c_str(), 0777)
                       : open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (made < 0 && errno == EEXIST) return false;
  if (made < 0) fail_io("create", target_, errno);
  if (kind == Kind::File) close(made);
  try {
    lock_.emplace(PathLock::attempt(path_));
  } catch (const IoError&) {
    std::remove(path_.c_str());
    throw;
  }
  // Until it is locked, another process may take it for a leftover.
  return lock_->state() == PathLock::State::Held || lock_->state() == PathLock::State::Unsupported;
}

void HiddenPath::check_in_place() const {
  if (!lock_->is_in_place()) {
    fail<StaleError>("{} was removed while {} was being written in it", path_, target_);
  }
}

bool discard_path(const std::string& path) {
  const std::string hidden = name_start(fs::path(path).parent_path(), path) + kDiscarded;
  remove_quietly(hidden);
  if (std::rename(path.c_str(), hidden.c_str()) != 0) {
    if (errno == ENOENT) return false;
    fail_io("remove", path, errno);
  }
  std::error_code error;
  fs::remove_all(hidden, error);
  if (error && error.value() != ENOENT) fail_io("remove", hidden, error.value());
  return true;
}

std::string nearest_folder(const std::string& folder) {
  fs::path path = folder;
  std::error_code error;
  while (!fs::exists(path, error) && path.has_relative_path()) path = path.parent_path();
  return path;
}

}  // namespace chunkwise::internal
