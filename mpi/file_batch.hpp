#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "file_system.hpp"
#include "manifest.hpp"

namespace chunkwise::internal::inline collective {

/// New files below a folder, written one after another, front to back, and made durable together.
class FileBatch {
 public:
  FileBatch(std::shared_ptr<FileSystem> files, std::string folder)
      : files_(std::move(files)), folder_(std::move(folder)) {}

  /// Throws IoError unless this machine sees the Zarr node that the leader has made at `node`.
  void require_shared(const std::string& node) const;

  void begin(const std::string& key);
  void append(std::span<const ByteView> parts);
  void end();
  /// All three at once.
  void put(const std::string& key, std::string_view text);

  /// Syncs the files, and the folders from theirs up to this batch's.
  void sync();
  /// Syncs the files only, for when they are about to be renamed.
  void sync_contents();

  /// For a manifest.
  [[nodiscard]] const std::string& record_lines() const { return lines_; }

 private:
  std::shared_ptr<FileSystem> files_;
  std::string folder_;
  FileRecord record_;
  std::string lines_;
  /// They stay open, since a failure to write back is sure to reach only a descriptor that was.
  std::deque<std::unique_ptr<OutputFile>> unsynced_;
  std::set<std::string> folders_;
};

}  // namespace chunkwise::internal::inline collective
