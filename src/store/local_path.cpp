#include "store/local_path.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <mutex>

#include "base/per_process.hpp"
#include "chunkwise/config.hpp"
#include "store/file.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

void make_folder(const std::string& path) {
  if (mkdir(path.c_str(), S_IRWXU) != 0) fail_io("create", path, errno);
}

void copy_to_path(const Store& store, const std::string& key, const std::string& path) {
  const std::unique_ptr<Value> value = store.open(key);
  if (!value) {
    const std::vector<std::string> names = store.list(key);
    if (names.empty()) fail_io("open", store.describe(key), ENOENT);
    make_folder(path);
    for (const std::string& name : names) {
      copy_to_path(store, join_key(key, name), join_key(path, name));
    }
    return;
  }
  const File file = File::open(path, O_WRONLY | O_CREAT | O_EXCL);
  Bytes buffer(std::min<std::uint64_t>(value->size(), 32 * kMiB));
  for (std::uint64_t offset = 0; offset < value->size(); offset += buffer.size()) {
    buffer.resize(std::min<std::uint64_t>(buffer.size(), value->size() - offset));
    value->read(offset, buffer);
    const ByteView part = buffer;
    file.write(offset, {&part, 1});
  }
}

/// A scratch folder takes a descriptor, so all temporary folders in one place share one.
class ScratchFolders {
 public:
  std::shared_ptr<const HiddenPath> in(const std::string& root) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const HiddenPath> folder = root == root_ ? last_.lock() : nullptr;
    if (std::error_code ignored; !folder || !fs::exists(folder->path(), ignored)) {
      last_ = folder = make_scratch_folder(root);
      root_ = root;
    }
    return folder;
  }

 private:
  std::mutex mutex_;
  std::string root_;
  std::weak_ptr<const HiddenPath> last_;
};

}  // namespace

std::string temporary_root() {
  const std::string chosen = config().temp_dir;
  return chosen.empty() ? fs::temp_directory_path().native() : chosen;
}

std::shared_ptr<const HiddenPath> make_scratch_folder(const std::string& root) {
  const std::string target = fs::absolute(root) / "temporary files";
  std::error_code error;
  if (!fs::is_directory(root, error)) fail_io("create", target, error ? error.value() : ENOTDIR);
  // A forked child shares the folder, but must leave it to its parent.
  return {new HiddenPath(target, HiddenPath::Kind::Folder),
          [maker = getpid()](const HiddenPath* folder) {
            if (getpid() == maker) delete folder;
          }};
}

std::shared_ptr<const std::string> make_temporary_folder() {
  const std::shared_ptr<const HiddenPath> parent =
      per_process<ScratchFolders>().in(temporary_root());
  const std::string path = join_key(parent->path(), unique_suffix());
  make_folder(path);
  return {new std::string(path), [parent, maker = getpid()](const std::string* folder) {
            std::error_code ignored;
            if (getpid() == maker) fs::remove_all(*folder, ignored);
            delete folder;
          }};
}

std::shared_ptr<const std::string> local_path_of(const Store& store, const std::string& key) {
  if (!store.is_remote()) return std::make_shared<std::string>(store.describe(key));
  struct Copy {
    std::shared_ptr<const std::string> folder = make_temporary_folder();
    std::string path = *folder + "/copy";
  };
  const auto copy = std::make_shared<Copy>();
  copy_to_path(store, key, copy->path);
  return {copy, &copy->path};
}

}  // namespace chunkwise::internal
