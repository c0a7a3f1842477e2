#pragma once

#include <deque>
#include <set>
#include <string>
#include <string_view>

#include "cluster/collective/files/manifest.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal::inline collective {

/// New files below a folder, written one after another, front to back, and made durable together.
class FileBatch {
 public:
  explicit FileBatch(std::string folder) : folder_(std::move(folder)) {}

  /// Throws IoError unless this machine sees the Zarr node that the leader has made at `node`.
  static void require_shared(const std::string& node);

  void begin(const std::string& key);
  void append(std::span<const ByteView> parts);
  void end();
  /// Does all three for a short file.
  void put(const std::string& key, std::string_view text);

  /// Syncs the files, and the folders from theirs up to this batch's.
  void sync();
  /// Syncs the files only, for when they are about to be renamed.
  void sync_contents();

  /// The files' lines for a manifest.
  [[nodiscard]] const std::string& record_lines() const { return lines_; }

 private:
  std::string folder_;
  FileRecord record_;
  std::string lines_;
  /// They stay open, since a failure to write back is sure to reach only a descriptor that was.
  std::deque<File> unsynced_;
  std::set<std::string> folders_;
};

}  // namespace chunkwise::internal::inline collective
