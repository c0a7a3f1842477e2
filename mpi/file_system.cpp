#include "file_system.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/fail.hpp"
#include "format/formats.hpp"
#include "store/file.hpp"

namespace chunkwise::internal::inline collective {

namespace {

namespace fs = std::filesystem;

class LocalOutput final : public OutputFile {
 public:
  explicit LocalOutput(const std::string& path)
      : file_(File::open(path, O_WRONLY | O_CREAT | O_TRUNC)) {}

  void write(std::uint64_t offset, std::span<const ByteView> parts) override {
    file_.write(offset, parts);
  }
  void start_sync() override { file_.start_sync(); }
  void sync() override { file_.sync(); }

 private:
  File file_;
};

class LocalFileSystem final : public FileSystem {
 public:
  std::unique_ptr<OutputFile> create(const std::string& path) override {
    return std::make_unique<LocalOutput>(path);
  }

  void make_folder(const std::string& path) override {
    std::error_code error;
    fs::create_directories(path, error);
    if (error) fail_io("create", path, error.value());
  }

  void sync_folder(const std::string& path) override { File::open(path, O_RDONLY).sync(); }

  void rename(const std::string& from, const std::string& to) override {
    if (std::rename(from.c_str(), to.c_str()) != 0) fail_io("rename to", to, errno);
  }

  void remove(const std::string& path) override {
    std::error_code error;
    fs::remove_all(path, error);
    if (error) fail_io("remove", path, error.value());
  }

  std::shared_ptr<void> lock(const std::string& path) override {
    const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) fail_io("create", path, errno);
    std::shared_ptr<int> held(new int(descriptor), [](const int* open) {
      // Closing alone would leave it locked by any process forked meanwhile.
      flock(*open, LOCK_UN);
      close(*open);
      delete open;
    });
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) return held;
    if (errno != EWOULDBLOCK) fail_io("lock", path, errno);
    return nullptr;
  }
};

}  // namespace

std::shared_ptr<FileSystem> local_file_system() { return std::make_shared<LocalFileSystem>(); }

std::vector<std::string> folder_names(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator at(path, error), end; !error && at != end; at.increment(error)) {
    names.push_back(at->path().filename());
  }
  if (error && error.value() != ENOENT) fail_io("list", path, error.value());
  std::ranges::sort(names);
  return names;
}

std::optional<std::string> file_text(const std::string& path) {
  const std::optional<File> file = File::open_if_present(path, O_RDONLY);
  if (!file) return std::nullopt;
  std::string text(file->size(), '\0');
  file->read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string parent_path(const std::string& path) { return fs::path(path).parent_path(); }

std::string resolved_local_path(const std::string& path) {
  const Location location = locate(path);
  if (location.store->is_remote()) {
    fail<ValueError>("{} is a URL, and collective writes need a file system that the servers share",
                     location.path());
  }
  if (const Format& format = format_to_write(location, ""); !format.suffix.empty()) {
    fail<ValueError>("{} names {}, and ranks write only Zarr v3; convert that afterwards",
                     location.path(), format.words);
  }
  return location.path();
}

}  // namespace chunkwise::internal::inline collective
