#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace chunkwise::internal::inline collective {

class OutputFile {
 public:
  virtual ~OutputFile() = default;

  virtual void write(std::uint64_t offset, std::span<const ByteView> parts) = 0;
  /// A hint that `sync` will follow.
  virtual void start_sync() = 0;
  /// Makes the content durable, but not the name.
  virtual void sync() = 0;
};

/// Every change that collective I/O makes to files, so that tests can fail each or lose what was
/// not synced. Paths are absolute. Thread-safe. Failures throw IoError.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  /// Empties a file that exists.
  virtual std::unique_ptr<OutputFile> create(const std::string& path) = 0;
  /// With those above it. They may exist.
  virtual void make_folder(const std::string& path) = 0;
  /// Makes the names in it durable.
  virtual void sync_folder(const std::string& path) = 0;
  virtual void rename(const std::string& from, const std::string& to) = 0;
  /// With all that it holds, if it exists.
  virtual void remove(const std::string& path) = 0;
  /// Makes the file, and locks it for as long as the result or the process lives. Null if it is
  /// locked already.
  virtual std::shared_ptr<void> lock(const std::string& path) = 0;
};

std::shared_ptr<FileSystem> local_file_system();

// Reading needs no interface.

/// Sorted, and none if there is no such folder.
std::vector<std::string> folder_names(const std::string& path);
/// Empty if there is no such file.
std::optional<std::string> file_text(const std::string& path);

std::string parent_path(const std::string& path);

/// Absolute, with links followed. Throws ValueError for a URL, or the suffix of another format.
std::string resolved_local_path(const std::string& path);

}  // namespace chunkwise::internal::inline collective
