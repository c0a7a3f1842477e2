#pragma once

// File systems for tests. Each is the one that the process uses for as long as it lives.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "store/files/file.hpp"
#include "store/files/file_system.hpp"

namespace chunkwise::internal {

/// Real files that are never synced, for tests that do not wait for the disk.
class UnsyncedFiles : public FileSystem {
 public:
  UnsyncedFiles() : outer_(exchange_file_system(*this)) {}
  UnsyncedFiles(const UnsyncedFiles&) = delete;
  UnsyncedFiles& operator=(const UnsyncedFiles&) = delete;
  ~UnsyncedFiles() override { exchange_file_system(outer_); }

  std::function<void()> before_write = [] {};

  int write(int descriptor, std::uint64_t offset, std::span<const ByteView> parts) override {
    before_write();
    return FileSystem::write(descriptor, offset, parts);
  }
  int sync(int /*descriptor*/) override { return 0; }

 private:
  FileSystem& outer_;
};

/// The content of each file by its path below a root. A folder's path ends with a slash.
using DiskImage = std::map<std::string, std::string>;

inline void write_image(const DiskImage& image, const std::string& root) {
  for (const auto& [path, content] : image) {
    if (path.ends_with('/')) {
      std::filesystem::create_directory(root + path);
    } else {
      std::ofstream(root + path, std::ios::binary) << content;
    }
  }
}

/// Knows what a power cut could leave of the files below a root. It learns of changes by looking at
/// those files, so it also sees what HDF5, libzip or a mapping has written.
///
/// It promises no more than POSIX: a file's content lasts once the file is synced, and a name once
/// its folder is. Until then each of them, on its own, may be in any state that it has had.
class DiskModel {
 public:
  /// What is below `root` now counts as durable.
  explicit DiskModel(const std::string& root) {
    node_at(root);
    look();
    for (Node& node : nodes_) node.settle();
  }

  /// Takes note of all that has changed. If `as_one` is set, that is lost or kept as a whole.
  void look(bool as_one = false) {
    const int before = changes_;
    const auto change = [&] { return changes_ = (as_one ? before : changes_) + 1; };
    // NOLINTNEXTLINE(modernize-loop-convert): it finds further nodes on the way
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      Node& node = nodes_[i];
      if (node.is_folder) {
        std::map<std::string, const Node*> now;
        for (const auto& [name, states] : node.entries) now[name] = nullptr;
        for (const std::string& name : folder_names(node.path())) {
          now[name] = node_at(node.path() + '/' + name);
        }
        for (const auto& [name, child] : now) {
          auto& states = node.entries.try_emplace(name, 1).first->second;
          if (states.back().second != child) states.emplace_back(change(), child);
        }
      } else if (const std::string now = node.content(); now != node.contents.back().second) {
        node.contents.emplace_back(change(), now.substr(0, now.size() / 2));
        node.contents.emplace_back(change(), now);
      }
    }
    if (changes_ != before) before_newest_ = before;
  }

  void sync(int descriptor) {
    struct stat status{};
    fstat(descriptor, &status);
    by_inode_.at(status.st_ino)->settle();
  }

  /// The disk with none of the unsynced changes, with all, with only the newest, and with
  /// `random_count` random choices of them.
  std::set<DiskImage> after_power_cuts(int random_count) {
    std::vector<Fate> fates{[](int) { return false; }, [](int) { return true; },
                            [&](int change) { return change > before_newest_; }};
    for (int i = 0; i < random_count; ++i) {
      fates.emplace_back([this, coins = std::map<int, bool>()](int change) mutable {
        return coins.try_emplace(change, random_() % 2 == 0).first->second;
      });
    }
    std::set<DiskImage> images;
    for (const Fate& fate : fates) {
      DiskImage image;
      add_to(image, "", nodes_.front(), fate);
      images.insert(std::move(image));
    }
    return images;
  }

 private:
  /// Tells whether the change with this number has reached the disk.
  using Fate = std::function<bool(int)>;

  /// The synced state and those since, each with the number of the change that led to it.
  template <class State>
  using History = std::vector<std::pair<int, State>>;

  struct Node {
    /// While it is open, no other file can get its inode number.
    explicit Node(int opened) : descriptor(opened) {}
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    ~Node() { close(descriptor); }

    [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor); }
    [[nodiscard]] std::string content() const {
      std::string bytes(static_cast<std::size_t>(lseek(descriptor, 0, SEEK_END)), '\0');
      bytes.resize(static_cast<std::size_t>(pread(descriptor, bytes.data(), bytes.size(), 0)));
      return bytes;
    }
    void settle() {
      contents = {contents.back()};
      for (auto& [name, states] : entries) states = {states.back()};
    }

    int descriptor;
    bool is_folder = false;
    History<std::string> contents = History<std::string>(1);
    std::map<std::string, History<const Node*>> entries;
  };

  /// Null if another thread has just removed it.
  const Node* node_at(const std::string& path) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT) return nullptr;
    struct stat status{};
    if (descriptor < 0 || fstat(descriptor, &status) != 0) fail_io("watch", path, errno);
    Node*& known = by_inode_[status.st_ino];
    if (known != nullptr) {
      close(descriptor);
    } else {
      known = &nodes_.emplace_back(descriptor);
      known->is_folder = S_ISDIR(status.st_mode);
    }
    return known;
  }

  template <class State>
  static const State& survivor(const History<State>& states, const Fate& fate) {
    std::size_t newest = states.size() - 1;
    while (newest > 0 && !fate(states[newest].first)) --newest;
    return states[newest].second;
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  static void add_to(DiskImage& image, const std::string& path, const Node& node,
                     const Fate& fate) {
    if (!node.is_folder) {
      image[path] = survivor(node.contents, fate);
      return;
    }
    const std::string folder = path + '/';
    image[folder];
    for (const auto& [name, states] : node.entries) {
      if (const Node* child = survivor(states, fate)) add_to(image, folder + name, *child, fate);
    }
  }

  /// The root comes first.
  std::deque<Node> nodes_;
  std::map<ino_t, Node*> by_inode_;
  int changes_ = 0;
  int before_newest_ = 0;
  std::mt19937 random_{8};  // NOLINT(cert-msc*)
};

/// Lets a test fail each call that changes a file below `root`, or cut the power before it.
class UnreliableFiles final : public UnsyncedFiles {
 public:
  /// It keeps `disk` up to date, unless that is null.
  explicit UnreliableFiles(std::string root, DiskModel* disk = nullptr)
      : root_(std::move(root)), disk_(disk) {}

  /// Runs before each call, while no other does. Returning true makes the call fail with ENOSPC.
  std::function<bool()> before_call = [] { return false; };
  /// A sync for which this holds does nothing.
  std::function<bool(const std::string& path)> ignores_sync = [](const std::string&) {
    return false;
  };
  /// As on NFS and Lustre, renaming takes no flags. It never loses one of its two names, though.
  bool has_plain_renames = false;

  int create(const std::string& path, int flags) override {
    return call(path, [&] { return FileSystem::create(path, flags); }, -ENOSPC);
  }
  int write(int descriptor, std::uint64_t offset, std::span<const ByteView> parts) override {
    return call(path_of(descriptor), [&] { return FileSystem::write(descriptor, offset, parts); });
  }
  int sync(int descriptor) override {
    const std::string path = path_of(descriptor);
    if (!path.starts_with(root_)) return 0;
    return call(path, [&] {
      if (disk_ != nullptr && !ignores_sync(path)) disk_->sync(descriptor);
      return 0;
    });
  }
  int make_folder(const std::string& path) override {
    return call(path, [&] { return FileSystem::make_folder(path); });
  }
  int rename(const std::string& from, const std::string& to, unsigned flags) override {
    if (has_plain_renames && flags != 0) return EINVAL;
    return call(from, [&] {
      const int code = FileSystem::rename(from, to, flags);
      if (disk_ != nullptr && has_plain_renames) disk_->look(true);
      return code;
    });
  }
  int remove(const std::string& path) override {
    return call(path, [&] { return FileSystem::remove(path); });
  }

 private:
  static std::string path_of(int descriptor) {
    return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor));
  }

  int call(const std::string& path, const std::function<int()>& real, int failure = ENOSPC) {
    if (!path.starts_with(root_)) return real();
    const std::scoped_lock lock(mutex_);
    if (disk_ != nullptr) disk_->look();
    return before_call() ? failure : real();
  }

  std::string root_;
  DiskModel* disk_;
  std::mutex mutex_;
};

}  // namespace chunkwise::internal
