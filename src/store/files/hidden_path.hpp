#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "store/files/path_lock.hpp"

namespace chunkwise::internal {

/// A new file or folder in which `target` is made, in the nearest folder above that which exists.
/// It goes with this object, unless it has been renamed.
///
/// It is locked while it is in use, so what a killed process has left can be told and removed,
/// without listing a folder that may be large. A file's name follows from the target and the
/// machine, and the next one for that target finds it. Folders lie together in one workroom for
/// each machine and user, which the next one for any target beside it clears.
class HiddenPath {
 public:
  enum class Kind : std::uint8_t { File, Folder };

  HiddenPath(std::string target, Kind kind);
  HiddenPath(const HiddenPath&) = delete;
  HiddenPath& operator=(const HiddenPath&) = delete;
  ~HiddenPath();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// The nearest folder above the target that existed.
  [[nodiscard]] const std::string& beside() const { return beside_; }
  /// Throws StaleError if someone has removed it.
  void check_in_place() const;
  /// Calls `sync`, which makes it durable that something has been moved in here. If that throws,
  /// this folder stays as a leftover: a power cut could undo the move, and keep the removals.
  void keep_unless(const std::function<void()>& sync);

 private:
  void make_file(const std::string& start);
  void make_folder();
  /// Returns false if another process has taken it for a leftover first.
  bool lock();

  std::string target_;
  std::string beside_;
  /// Empty for a file.
  std::string workroom_;
  std::string path_;
  std::optional<PathLock> lock_;
  bool is_kept_ = false;
};

/// Removes a file or folder durably, if it is there. A folder is first moved out of sight, so that
/// a half-removed array never opens.
void discard_path(const std::string& path);

}  // namespace chunkwise::internal
