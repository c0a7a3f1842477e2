#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "chunkwise/error.hpp"
#include "file_system.hpp"
#include "store/file.hpp"

namespace chunkwise::internal {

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

/// Changes real files below an empty `root`, and keeps track of what a power cut could leave.
///
/// It promises no more than POSIX: a file's content lasts once the file is synced, and a name once
/// its folder is. Until then each of them, on its own, may be in any state that it has had.
class UnreliableFiles final : public FileSystem {
 public:
  /// Picks one of that many states, of which 0 is the synced one and the last is the newest.
  using Fate = std::function<std::size_t(std::size_t)>;

  explicit UnreliableFiles(std::string root) : root_(std::move(root)) {}

  /// Runs before each call, while no other does. It makes the call fail by returning true.
  std::function<bool(const std::string& verb)> before_call = [](const std::string&) {
    return false;
  };
  /// A sync for which this holds does nothing.
  std::function<bool(const std::string& path)> ignores_sync = [](const std::string&) {
    return false;
  };

  /// For `before_call`, or once all calls are over.
  [[nodiscard]] DiskImage after_power_cut(const Fate& fate) const {
    DiskImage image;
    add_to(image, "", *top_, fate);
    return image;
  }

  std::unique_ptr<OutputFile> create(const std::string& path) override {
    const auto lock = begin("create", path);
    NodePtr file = find(path);
    if (!file) name(path, file = std::make_shared<Node>());
    file->contents.emplace_back();
    return std::make_unique<Output>(*this, path, file, real_->create(path));
  }

  void make_folder(const std::string& path) override {
    const auto lock = begin("create", path);
    real_->make_folder(path);
    for (std::size_t end = root_.size(); end != std::string::npos;) {
      end = path.find('/', end + 1);
      const std::string folder = path.substr(0, end);
      if (!find(folder)) name(folder, std::make_shared<Node>(Node{.is_folder = true}));
    }
  }

  void sync_folder(const std::string& path) override {
    const auto lock = begin("sync", path);
    const NodePtr folder = find(path);
    if (!folder) fail_io("sync", path, ENOENT);
    if (ignores_sync(path)) return;
    for (auto& [entry, states] : folder->entries) states = {states.back()};
  }

  void rename(const std::string& from, const std::string& to) override {
    const auto lock = begin("rename", from);
    real_->rename(from, to);
    name(to, find(from));
    name(from, nullptr);
  }

  void remove(const std::string& path) override {
    const auto lock = begin("remove", path);
    real_->remove(path);
    if (const NodePtr node = find(path)) {
      empty(*node);
      name(path, nullptr);
    }
  }

  std::shared_ptr<void> lock(const std::string& path) override {
    const auto lock = begin("lock", path);
    if (!find(path)) name(path, std::make_shared<Node>());
    return real_->lock(path);
  }

 private:
  struct Node;
  using NodePtr = std::shared_ptr<Node>;

  /// Each list holds the states since the last sync.
  struct Node {
    bool is_folder = false;
    std::vector<std::string> contents{""};
    std::map<std::string, std::vector<NodePtr>> entries{};
  };

  class Output final : public OutputFile {
   public:
    Output(UnreliableFiles& files, std::string path, NodePtr node, std::unique_ptr<OutputFile> real)
        : files_(files), path_(std::move(path)), node_(std::move(node)), real_(std::move(real)) {}

    void write(std::uint64_t offset, std::span<const ByteView> parts) override {
      const auto lock = files_.begin("write", path_);
      real_->write(offset, parts);
      std::string content = node_->contents.back();
      if (offset != content.size()) throw Error(path_ + " is not written front to back");
      for (const ByteView part : parts) {
        content.append(reinterpret_cast<const char*>(part.data()), part.size());
      }
      node_->contents.push_back(content.substr(0, content.size() / 2));
      node_->contents.push_back(content);
    }
    void start_sync() override {}
    void sync() override {
      const auto lock = files_.begin("sync", path_);
      if (!files_.ignores_sync(path_)) node_->contents = {node_->contents.back()};
    }

   private:
    UnreliableFiles& files_;
    std::string path_;
    NodePtr node_;
    std::unique_ptr<OutputFile> real_;
  };

  std::unique_lock<std::mutex> begin(const std::string& verb, const std::string& path) {
    std::unique_lock lock(mutex_);
    if (before_call(verb)) fail_io(verb, path, ENOSPC);
    return lock;
  }

  [[nodiscard]] NodePtr find(const std::string& path) const {
    NodePtr node = top_;
    for (const auto& part : std::filesystem::path(path.substr(root_.size())).relative_path()) {
      if (part.empty()) continue;
      const auto found = node->entries.find(part);
      node = found == node->entries.end() ? nullptr : found->second.back();
      if (!node) break;
    }
    return node;
  }

  void name(const std::filesystem::path& path, NodePtr node) {
    auto& entries = find(path.parent_path())->entries;
    entries.try_emplace(path.filename(), 1).first->second.push_back(std::move(node));
  }

  static void empty(Node& folder) {  // NOLINT(misc-no-recursion)
    for (auto& [entry, states] : folder.entries) {
      if (states.back()) empty(*states.back());
      states.emplace_back();
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  static void add_to(DiskImage& image, const std::string& path, const Node& node,
                     const Fate& fate) {
    if (!node.is_folder) {
      image[path] = node.contents[fate(node.contents.size())];
      return;
    }
    const std::string folder = path + "/";
    image[folder];
    for (const auto& [entry, states] : node.entries) {
      if (const NodePtr child = states[fate(states.size())])
        add_to(image, folder + entry, *child, fate);
    }
  }

  std::string root_;
  std::shared_ptr<FileSystem> real_ = local_file_system();
  NodePtr top_ = std::make_shared<Node>(Node{.is_folder = true});
  std::mutex mutex_;
};

/// Real files that are never synced, for tests that do not wait for the disk.
class UnsyncedFiles final : public FileSystem {
 public:
  std::unique_ptr<OutputFile> create(const std::string& path) override {
    return std::make_unique<Output>(real_->create(path), before_write);
  }
  void make_folder(const std::string& path) override { real_->make_folder(path); }
  void sync_folder(const std::string& /*path*/) override {}
  void rename(const std::string& from, const std::string& to) override { real_->rename(from, to); }
  void remove(const std::string& path) override { real_->remove(path); }
  std::shared_ptr<void> lock(const std::string& path) override { return real_->lock(path); }

  std::function<void()> before_write = [] {};

 private:
  struct Output final : OutputFile {
    Output(std::unique_ptr<OutputFile> file, std::function<void()> first)
        : real(std::move(file)), before_write(std::move(first)) {}

    void write(std::uint64_t offset, std::span<const ByteView> parts) override {
      before_write();
      real->write(offset, parts);
    }
    void start_sync() override {}
    void sync() override {}

    std::unique_ptr<OutputFile> real;
    std::function<void()> before_write;
  };

  std::shared_ptr<FileSystem> real_ = local_file_system();
};

}  // namespace chunkwise::internal
