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
#include "base/packing.hpp"
#include "store/claim.hpp"
#include "store/files/file.hpp"
#include "store/files/file_system.hpp"
#include "store/files/folder_swap.hpp"
#include "store/files/hidden_path.hpp"
#include "store/files/local_path.hpp"
#include "store/files/unsynced.hpp"
#include "store/revision.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

/// Follows symbolic links, as far as the path exists.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  fs::path result = fs::weakly_canonical(path, error);
  if (error) fail_io("open", path.native(), error.value());
  return result;
}

/// Returns 0 or an errno value, which is EEXIST if something is at `to`.
int move_to_vacant(const std::string& from, const std::string& to) {
  int code = file_system().rename(from, to, RENAME_NOREPLACE);
  // NFS and Lustre lack that flag, but a link does not replace either.
  if (code == EINVAL) code = link(from.c_str(), to.c_str()) == 0 ? 0 : errno;
  if (code != EPERM) return code;
  // Some have no links.
  return access(to.c_str(), F_OK) == 0 ? code : file_system().rename(from, to, 0);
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

bool has_content(const Value* value, ByteView bytes) {
  if (value == nullptr || value->size() != bytes.size()) return false;
  bool is_equal = true;
  value->for_each_piece(32 * kMiB, [&](std::uint64_t offset, ByteView piece) {
    is_equal = is_equal && std::ranges::equal(piece, bytes.subspan(offset, piece.size()));
  });
  return is_equal;
}

class FileValue final : public Value {
 public:
  explicit FileValue(File file) : file_(std::move(file)), size_(file_.size()) {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, MutableBytes out) const override { file_.read(offset, out); }
  void expect(std::uint64_t offset, std::uint64_t size) const override {
    file_.start_reading(offset, size);
  }
  [[nodiscard]] const File* file() const override { return &file_; }
  [[nodiscard]] ValueStamp version() const override {
    const auto [inode, bytes, seconds, nanoseconds] = file_.stamp();
    return std::hash<std::string>()(packed_text(inode, bytes, seconds, nanoseconds));
  }

 private:
  File file_;
  std::uint64_t size_;
};

class FileUpload final : public Upload {
 public:
  /// A staged file only starts to sync: its stage waits for all files together.
  /// `guard` is null, or the lock on the old file. The file's folder must exist.
  FileUpload(fs::path path, bool staged, bool syncs, std::shared_ptr<const PathLock> guard)
      : path_(std::move(path)),
        temporary_(path_, HiddenPath::Kind::File),
        file_(File::open(temporary_.path(), O_WRONLY | O_TRUNC)),
        staged_(staged),
        syncs_(syncs),
        guard_(std::move(guard)) {}

  void append(std::span<const ByteView> parts) override {
    file_.write(size_, parts);
    for (const ByteView part : parts) size_ += part.size();
  }

  void commit() override {
    if (staged_) file_.start_sync();
    if (!staged_) inherit_permissions(temporary_.path(), path_);
    if (syncs_) file_.sync();
    move_into_place();
    if (syncs_) sync_entries(path_, path_.parent_path());
  }

 private:
  void move_into_place() const {
    if (guard_ && !guard_->is_in_place()) throw Conflict{};
    temporary_.check_in_place();
    std::error_code ignored;
    // What is absent cannot be locked. A link that leads nowhere counts as absent.
    if (guard_ && guard_->state() == PathLock::State::Absent && !fs::is_symlink(path_, ignored)) {
      const int code = move_to_vacant(temporary_.path(), path_);
      if (code == EEXIST) throw Conflict{};
      if (code != 0) fail_io("create", path_.native(), code);
    } else {
      move_path(temporary_.path(), path_);
    }
  }

  fs::path path_;
  HiddenPath temporary_;
  File file_;
  bool staged_;
  bool syncs_;
  std::shared_ptr<const PathLock> guard_;
  std::uint64_t size_ = 0;
};

class DirectoryStore final : public Store {
 public:
  /// A stage's messages name the place where its files are to be.
  DirectoryStore(std::string root, std::string shown_root)
      : root_(std::move(root)), shown_root_(std::move(shown_root)) {}

  [[nodiscard]] StoreTraits traits() const override {
    return {.writes = true, .lists = true, .renames = true, .is_shared = true};
  }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead /*first*/) const override {
    std::optional<File> file = File::open_if_present(path_of(key), O_RDONLY);
    return file ? std::make_unique<FileValue>(std::move(*file)) : nullptr;
  }

  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key) override {
    const fs::path path = path_of(key);
    const bool staged = root_ != shown_root_;
    const bool syncs = !staged && !UnsyncedFolder::holds(path.native());
    (syncs ? make_durable_folders : make_folders)(path.parent_path());
    const auto guard = guards_.find(key);
    return std::make_unique<FileUpload>(path, staged, syncs,
                                        guard != guards_.end() ? guard->second : nullptr);
  }

  [[nodiscard]] std::unique_ptr<Stage> stage(const std::string& prefix) override;

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    const std::string folder = prefix.empty() ? root_ : path_of(prefix);
    restore_if_swapped_out(folder);
    std::set<std::string> names;
    for (std::string& name : folder_names(folder)) {
      if (const std::string swapped = swapped_entry(name); !swapped.empty()) {
        const std::string path = join_key(folder, swapped);
        restore_if_swapped_out(path);
        if (std::error_code ignored; fs::exists(path, ignored)) names.insert(swapped);
      }
      if (!name.starts_with(kTemporaryPrefix)) names.insert(std::move(name));
    }
    return {names.begin(), names.end()};
  }

  void erase(const std::string& key) override { discard_path(path_of(key)); }

  [[nodiscard]] std::optional<std::string> local_path(const std::string& key) const override {
    return join_key(root_, key);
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

  [[nodiscard]] std::shared_ptr<Claim> claim(const std::string& prefix,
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
    make_durable_folders(target_.parent_path());
    // A plain rename replaces an empty folder and nothing else, on every file system.
    if (int code = file_system().rename(folder_, target_, 0)) {
      if (code == ENOTEMPTY) code = EEXIST;
      if (code != EEXIST || !replace) fail_io("create", target_.native(), code);
      swap_folders(folder_, target_);
    }
    hidden_.keep_unless([&] { sync_entries(target_, hidden_.beside()); });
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

FileStage::FileStage(StorePtr store, std::string key)
    : store_(std::move(store)), key_(std::move(key)) {
  store_->check_writable();
  if (const std::optional<std::string> target = store_->local_path(key_)) {
    hidden_ = std::make_shared<HiddenPath>(*target, HiddenPath::Kind::Folder);
    folder_ = hidden_->path();
    return;
  }
  // Other users share the folder for temporary files.
  hidden_ = make_scratch_folder(temporary_root());
  folder_ = hidden_->path() + "/private";
  if (mkdir(folder_.c_str(), S_IRWXU) != 0) fail_io("create", folder_, errno);
  if (store_->traits().holds_only_nodes) {
    fail<ValueError>("cannot write {}: its store holds only Zarr v3", store_->describe(key_));
  }
  guarded_ = store_->traits().is_shared ? store_->guarding({key_}) : store_;
  had_value_ = guarded_->open_for(key_, {1}) != nullptr;
}

StorePtr FileStage::parts() const {
  return std::make_shared<DirectoryStore>(parts_folder(), store_->describe(key_));
}

void FileStage::commit(bool replace) const {
  const std::optional<std::string> target = store_->local_path(key_);
  if (!target) return upload(replace);
  hidden_->check_in_place();
  inherit_permissions(file(), *target);
  sync_path(file());
  make_durable_folders(fs::path(*target).parent_path());
  if (replace) {
    move_path(file(), *target);
  } else if (const int code = move_to_vacant(file(), *target)) {
    fail_io("create", *target, code);
  }
  sync_entries(*target, hidden_->beside());
}

void FileStage::upload(bool replace) const {
  const std::string shown = store_->describe(key_);
  if (had_value_ && !replace) fail_io("create", shown, EEXIST);
  const File whole = File::open(file(), O_RDONLY);
  const std::shared_ptr<std::byte> mapping = whole.map(false);
  const ByteView bytes(mapping.get(), whole.size());
  try {
    guarded_->put(key_, bytes);
  } catch (const Conflict&) {
    // A request that is repeated because its answer was lost conflicts with itself.
    if (has_content(store_->open_for(key_, {1}).get(), bytes)) return;
    if (!replace) fail_io("create", shown, EEXIST);
    fail<StaleError>("another writer has changed {} as it was being saved; save it again", shown);
  }
}

}  // namespace chunkwise::internal
