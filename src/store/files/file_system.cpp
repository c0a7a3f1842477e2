#include "store/files/file_system.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/fail.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

int code_of(int result) { return result == 0 ? 0 : errno; }

std::atomic<FileSystem*>& current_file_system() {
  // It is never destroyed, since threads may still write while the process exits.
  static std::atomic<FileSystem*> current = new FileSystem;
  return current;
}

void sync_above(fs::path path, const fs::path& highest) {
  while (path != highest && path.has_relative_path()) sync_path(path = path.parent_path());
}

}  // namespace

int FileSystem::create(const std::string& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CREAT | O_CLOEXEC, 0666);
  return descriptor >= 0 ? descriptor : -errno;
}

int FileSystem::write(int descriptor, std::uint64_t offset, std::span<const ByteView> parts) {
  std::array<iovec, 256> batch{};
  std::size_t done = 0;  // How much of the first part has been written.
  while (!parts.empty()) {
    const std::size_t used = std::min(parts.size(), batch.size());
    for (std::size_t i = 0; i < used; ++i) {
      const ByteView part = parts[i].subspan(i == 0 ? done : 0);
      batch[i] = {const_cast<std::byte*>(part.data()), part.size()};
    }
    const ssize_t count =
        pwritev(descriptor, batch.data(), static_cast<int>(used), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return errno;
    offset += static_cast<std::uint64_t>(count);
    done += static_cast<std::size_t>(count);
    for (; !parts.empty() && done >= parts.front().size(); parts = parts.subspan(1)) {
      done -= parts.front().size();
    }
  }
  return 0;
}

int FileSystem::sync(int descriptor) {
  // EINVAL: this file system has nothing to sync.
  return fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
}

int FileSystem::make_folder(const std::string& path) { return code_of(mkdir(path.c_str(), 0777)); }

int FileSystem::rename(const std::string& from, const std::string& to, unsigned flags) {
  return code_of(renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags));
}

int FileSystem::remove(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  return error.value() == ENOENT ? 0 : error.value();
}

FileSystem& file_system() { return *current_file_system(); }

FileSystem& exchange_file_system(FileSystem& files) {
  return *current_file_system().exchange(&files);
}

void make_folders(const std::string& folder) {  // NOLINT(misc-no-recursion)
  std::error_code ignored;
  if (fs::is_directory(folder, ignored)) return;
  int code = file_system().make_folder(folder);
  if (code == ENOENT) {
    make_folders(fs::path(folder).parent_path());
    code = file_system().make_folder(folder);
  }
  // Another writer may have made it just now.
  if (code == 0 || (code == EEXIST && fs::is_directory(folder, ignored))) return;
  fail_io("create", folder, code == EEXIST ? ENOTDIR : code);
}

void make_durable_folders(const std::string& folder) {
  const fs::path existing = nearest_folder(folder);
  try {
    make_folders(folder);
    sync_above(folder, existing);
  } catch (const IoError&) {
    for (fs::path made = folder; made != existing; made = made.parent_path()) rmdir(made.c_str());
    throw;
  }
}

void sync_path(const std::string& path) { File::open(path, O_RDONLY).sync(); }

void sync_entries(const std::string& written, const std::string& highest) {
  try {
    sync_above(written, highest);
  } catch (const IoError& error) {
    throw IoError(fmt::format("{} has been written, but may not survive a power cut: {}", written,
                              error.what()),
                  error.code());
  }
}

void move_path(const std::string& from, const std::string& to) {
  if (const int code = file_system().rename(from, to, 0)) fail_io("replace", to, code);
}

void remove_path(const std::string& path) {
  if (const int code = file_system().remove(path)) fail_io("remove", path, code);
}

std::string nearest_folder(const std::string& folder) {
  fs::path path = folder;
  std::error_code error;
  while (!fs::exists(path, error) && path.has_relative_path()) path = path.parent_path();
  return path;
}

std::vector<std::string> folder_names(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    names.push_back(at->path().filename());
  }
  if (error && error.value() != ENOENT && error.value() != ENOTDIR) {
    fail_io("list", folder, error.value());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace chunkwise::internal
