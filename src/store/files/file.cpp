#include "store/files/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <random>
#include <system_error>
#include <utility>

#include "base/fail.hpp"
#include "store/files/file_system.hpp"

namespace chunkwise::internal {

void fail_io(std::string_view verb, std::string_view path, int code) {
  throw IoError(fmt::format("cannot {} {}: {}", verb, path, std::generic_category().message(code)),
                code);
}

std::string unique_suffix() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}", device(), device());
}

File::File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<File> File::open_if_present(std::string path, int flags) {
  const bool creates = (flags & O_CREAT) != 0;
  flags |= O_CLOEXEC | O_NONBLOCK;  // Without O_NONBLOCK, opening a named pipe would hang.
  const int descriptor = creates ? file_system().create(path, flags) : ::open(path.c_str(), flags);
  if (descriptor >= 0) return File(std::move(path), descriptor);
  const int code = creates ? -descriptor : errno;
  if (code != ENOENT) fail_io(creates ? "create" : "open", path, code);
  return std::nullopt;
}

File File::open(const std::string& path, int flags) {
  std::optional<File> file = open_if_present(path, flags);
  if (!file) fail_io("open", path, ENOENT);
  return std::move(*file);
}

File File::nameless(const std::string& folder) {
  std::string path = folder + "/chunkwise-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail_io("create a temporary file in", folder, errno);
  unlink(path.c_str());
  return {"a temporary file in " + folder, descriptor};
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_io("read", path_, errno);
  if (S_ISDIR(status.st_mode)) fail_io("read", path_, EISDIR);
  return static_cast<std::uint64_t>(status.st_size);
}

FileStamp File::stamp() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_io("read", path_, errno);
  return {status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void File::read(std::uint64_t offset, MutableBytes out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_io("read", path_, errno);
    if (count == 0) fail<DataError>("it ends before byte {}", offset + out.size());
    offset += static_cast<std::uint64_t>(count);
    out = out.subspan(static_cast<std::size_t>(count));
  }
}

void File::write(std::uint64_t offset, std::span<const ByteView> parts) const {
  if (const int code = file_system().write(descriptor_, offset, parts))
    fail_io("write", path_, code);
}

void File::allocate(std::uint64_t size) const {
  int code = EINTR;
  while (code == EINTR) code = posix_fallocate(descriptor_, 0, static_cast<off_t>(size));
  if (code != 0) fail_io("write", path_, code);
}

std::shared_ptr<std::byte> File::map(bool writable) const {
  const std::size_t length = size();
  void* data =
      mmap(nullptr, length, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor_, 0);
  if (data == MAP_FAILED) fail_io("map", path_, errno);
  return {static_cast<std::byte*>(data), [length](std::byte* start) { munmap(start, length); }};
}

void File::start_reading(std::uint64_t offset, std::uint64_t size) const {
  if (size >= kMiB) return;  // The kernel's own read-ahead is faster on a long range.
  posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size),
                POSIX_FADV_WILLNEED);
}

void File::start_sync() const { sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE); }

void File::sync() const {
  if (const int code = file_system().sync(descriptor_)) fail_io("write", path_, code);
}

std::optional<std::string> file_text(const std::string& path) {
  const std::optional<File> file = File::open_if_present(path, O_RDONLY);
  if (!file) return std::nullopt;
  std::string text(file->size(), '\0');
  file->read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace chunkwise::internal
