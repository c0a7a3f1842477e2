#include "store/directory_store.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "store/file.hpp"
#include "store/folder_swap.hpp"
#include "store/guarded_put.hpp"
#include "store/hidden_path.hpp"
#include "store/local_path.hpp"
#include "store/revision.hpp"
#include "store/unsynced.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

void sync_path(const fs::path& path) { File::open(path, O_RDONLY).sync(); }

void make_folders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail_io("create", folder.native(), error.value());
}

/// Makes the entry of `written` durable, and those of its new folders below `existing`.
void sync_entries(const fs::path& written, const fs::path& existing) {
  try {
    for (fs::path path = written; path != existing && path.has_relative_path();) {
      path = path.parent_path();
      sync_path(path);
    }
  } catch (const IoError& error) {
    throw IoError(fmt::format("{} has been written, but may not survive a power cut: {}",
                              written.native(), error.what()),
                  error.code());
  }
}

/// Follows symbolic links, as far as the path exists.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path result = fs::weakly_canonical(path, error);
  if (error) fail_io("open", path.native(), error.value());
  return result;
}

void move_path(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_io("replace", to.native(), errno);
}

/// Returns 0 or an errno value, which is EEXIST if something is at `to`.
int move_to_vacant(const char* from, const char* to) {
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return 0;
  // NFS and Lustre lack that flag, but a link does not replace either.
  if (errno == EINVAL && link(from, to) == 0) return 0;
  // Some have no links.
  return errno == EPERM && access(to, F_OK) != 0 && std::rename(from, to) == 0 ? 0 : errno;
}

/// So that what is private or shared stays so. Some file systems have no owners, and refuse.
void inherit_permissions(const fs::path& fresh, const fs::path& replaced) {
  struct stat old{};
  struct stat own{};
  if (stat(replaced.c_str(), &old) != 0 || stat(fresh.c_str(), &own) != 0) return;
  if (S_ISDIR(old.st_mode) != S_ISDIR(own.st_mode)) return;
  std::ignore = chown(fresh.c_str(), static_cast<uid_t>(-1), old.st_gid);
  // A folder that its owner cannot change could be neither renamed nor removed.
  const mode_t needed = S_ISDIR(old.st_mode) ? S_IRWXU : 0;
  chmod(fresh.c_str(), (old.st_mode & (ACCESSPERMS | S_ISGID | S_ISVTX)) | needed);
}

/// Makes the folders above `path`.
const fs::path& with_folders(const fs::path& path) {
  make_folders(path.parent_path());
  return path;
}

class FileValue final : public Value {
 public:
  explicit FileValue(File file) : file_(std::move(file)), size_(file_.size()) {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, MutableBytes out) const override { file_.read(offset, out); }
  void expect(std::uint64_t offset, std::uint64_t size) const override {
    // The kernel's own read-ahead is faster on a long range.
    if (size < kMiB) file_.start_reading(offset, size);
  }
  [[nodiscard]] const File* file() const override { return &file_; }

 private:
  File file_;
  std::uint64_t size_;
};

class FileUpload final : public Upload {
 public:
  /// A staged file only starts to sync: its stage waits for all files together.
  /// `guard` is null, or the lock on the old file.
  FileUpload(fs::path path, bool staged, std::shared_ptr<const PathLock> guard)
      : path_(std::move(path)),
        existing_(nearest_folder(path_.parent_path())),
        temporary_(with_folders(path_), HiddenPath::Kind::File),
        file_(File::open(temporary_.path(), O_WRONLY | O_TRUNC)),
        staged_(staged),
        guard_(std::move(guard)) {}

  void append(std::span<const ByteView> parts) override {
    file_.write(size_, parts);
    for (const ByteView part : parts) size_ += part.size();
  }

  void commit() override {
    const bool syncs = !staged_ && !UnsyncedFolder::holds(path_.native());
    if (staged_) file_.start_sync();
    if (!staged_) inherit_permissions(temporary_.path(), path_);
    if (syncs) file_.sync();
    move_into_place();
    if (syncs) sync_entries(path_, existing_);
  }

 private:
  void move_into_place() const {
    if (guard_ && !guard_->is_in_place()) throw Conflict{};
    temporary_.check_in_place();
    std::error_code ignored;
    // What is absent cannot be locked. A link that leads nowhere counts as absent.
    if (guard_ && guard_->state() == PathLock::State::Absent && !fs::is_symlink(path_, ignored)) {
      const int code = move_to_vacant(temporary_.path().c_str(), path_.c_str());
      if (code == EEXIST) throw Conflict{};
      if (code != 0) fail_io("create", path_.native(), code);
    } else {
      move_path(temporary_.path(), path_);
    }
  }

  fs::path path_;
  fs::path existing_;
  HiddenPath temporary_;
  File file_;
  bool staged_;
  std::shared_ptr<const PathLock> guard_;
  std::uint64_t size_ = 0;
};

class DirectoryStore final : public Store, public SharedStore {
 public:
  /// A stage's messages name the place where its files are to be.
  DirectoryStore(std::string root, std::string shown_root)
      : root_(std::move(root)), shown_root_(std::move(shown_root)) {}

  [[nodiscard]] std::unique_ptr<Value> open(const std::string& key) const override {
    std::optional<File> file = File::open_if_present(path_of(key), O_RDONLY);
    return file ? std::make_unique<FileValue>(std::move(*file)) : nullptr;
  }

  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key) override {
    const auto guard = guards_.find(key);
    return std::make_unique<FileUpload>(path_of(key), root_ != shown_root_,
                                        guard != guards_.end() ? guard->second : nullptr);
  }

  [[nodiscard]] std::unique_ptr<Stage> stage(const std::string& prefix) override;

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    const std::string folder = prefix.empty() ? root_ : path_of(prefix);
    restore_if_swapped_out(folder);
    std::vector<std::string> names;
    std::vector<std::string> swapped;
    std::error_code error;
    for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
      std::string name = at->path().filename();
      if (std::string entry = swapped_entry(name); !entry.empty()) swapped.push_back(entry);
      if (!name.starts_with(kTemporaryPrefix)) names.push_back(std::move(name));
    }
    if (error && error.value() != ENOENT && error.value() != ENOTDIR) {
      fail_io("list", folder, error.value());
    }
    for (const std::string& name : swapped) {
      const std::string path = join_key(folder, name);
      restore_if_swapped_out(path);
      if (std::ranges::count(names, name) == 0 && fs::exists(path, error)) names.push_back(name);
    }
    std::ranges::sort(names);
    return names;
  }

  void erase(const std::string& key) override {
    const fs::path path = path_of(key);
    if (discard_path(path)) sync_path(path.parent_path());
  }

  [[nodiscard]] std::string describe(const std::string& key) const override {
    return join_key(shown_root_, key);
  }

  [[nodiscard]] std::string identify(const std::string& key) const override {
    return resolved(join_key(root_, key));
  }

  [[nodiscard]] StorePtr guarding(const std::vector<std::string>& keys) override {
    const auto store = std::make_shared<DirectoryStore>(root_, shown_root_);
    for (const std::string& key : keys) {
      store->guards_[key] = std::make_shared<PathLock>(PathLock::await(path_of(key)));
    }
    return store;
  }

  [[nodiscard]] std::shared_ptr<void> hold(const std::string& prefix) override {
    return std::make_shared<PathLock>(PathLock::await(join_key(root_, prefix)));
  }

  [[nodiscard]] std::unique_ptr<Claim> claim(const std::string& prefix,
                                             const ClaimRequest& request) override {
    return claim_in_folder(join_key(root_, prefix), request);
  }

  void recover(const std::string& prefix) const override {
    restore_if_swapped_out(join_key(root_, prefix));
  }

 private:
  [[nodiscard]] std::string path_of(const std::string& key) const {
    check_key(key);
    return join_key(root_, key);
  }

  std::string root_;
  std::string shown_root_;
  std::map<std::string, std::shared_ptr<const PathLock>> guards_;
};

class DirectoryStage final : public Stage {
 public:
  explicit DirectoryStage(fs::path target)
      : target_(std::move(target)),
        hidden_(target_, HiddenPath::Kind::Folder),
        folder_(hidden_.path() + "/new") {
    make_folders(folder_);
  }

  [[nodiscard]] StorePtr store() const override {
    return std::make_shared<DirectoryStore>(folder_, target_);
  }

  void commit(bool replace) override {
    hidden_.check_in_place();
    std::error_code error;
    for (fs::recursive_directory_iterator at(folder_, error), end; !error && at != end;
         at.increment(error)) {
      sync_path(at->path());
      if (replace)
        inherit_permissions(at->path(), target_ / at->path().lexically_relative(folder_));
    }
    if (error) fail_io("list", folder_.native(), error.value());
    inherit_permissions(folder_, target_);
    sync_path(folder_);
    make_folders(target_.parent_path());
    // A plain rename replaces an empty folder and nothing else, on every file system.
    if (std::rename(folder_.c_str(), target_.c_str()) != 0) {
      const int code = errno == ENOTEMPTY ? EEXIST : errno;
      if (code != EEXIST || !replace) fail_io("create", target_.native(), code);
      swap_folders(folder_, target_);
    }
    sync_entries(target_, hidden_.beside());
  }

 private:
  fs::path target_;
  HiddenPath hidden_;
  fs::path folder_;
};

std::unique_ptr<Stage> DirectoryStore::stage(const std::string& prefix) {
  return std::make_unique<DirectoryStage>(resolved(path_of(prefix)));
}

}  // namespace

StorePtr make_directory_store(const std::string& root) {
  return std::make_shared<DirectoryStore>(root, root);
}

FileStage::FileStage(std::string target)
    : target_(std::move(target)),
      hidden_(std::make_unique<HiddenPath>(target_, HiddenPath::Kind::Folder)),
      folder_(hidden_->path()) {}

FileStage::FileStage(const StorePtr& store, const std::string& key)
    : temporary_(store->is_remote() ? make_temporary_folder() : nullptr),
      target_(store->describe(key)),
      hidden_(temporary_ ? nullptr
                         : std::make_unique<HiddenPath>(target_, HiddenPath::Kind::Folder)),
      folder_(temporary_ ? *temporary_ : hidden_->path()) {
  store->check_writable();
  if (temporary_) remote_ = std::make_unique<GuardedPut>(store, key);
}

FileStage::~FileStage() = default;

StorePtr FileStage::parts() const {
  return std::make_shared<DirectoryStore>(parts_folder(), target_);
}

void FileStage::commit(bool replace) const {
  if (remote_) {
    const File whole = File::open(file(), O_RDONLY);
    remote_->commit({whole.map(false).get(), whole.size()}, replace);
    return;
  }
  hidden_->check_in_place();
  inherit_permissions(file(), target_);
  sync_path(file());
  make_folders(fs::path(target_).parent_path());
  if (replace) {
    move_path(file(), target_);
  } else if (const int code = move_to_vacant(file().c_str(), target_.c_str()); code != 0) {
    fail_io("create", target_, code);
  }
  sync_entries(target_, hidden_->beside());
}

}  // namespace chunkwise::internal
