#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/path_lock.hpp"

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
};

/// Moves a file or folder out of sight and then removes it, so that a half-removed array never
/// opens. Returns whether it was there.
bool discard_path(const std::string& path);

/// The folder itself, or its nearest ancestor that exists.
std::string nearest_folder(const std::string& folder);

}  // namespace chunkwise::internal
