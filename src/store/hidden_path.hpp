#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/path_lock.hpp"

namespace chunkwise::internal {

/// A new file or folder in which `target` is made, in the nearest folder above that which exists.
/// It goes with this object, unless it has been renamed.
///
/// Its name follows from the target and the machine, and it is locked while it is in use. So the
/// next one for that target finds what a killed process has left, with no listing, and removes it.
class HiddenPath {
 public:
  enum class Kind : std::uint8_t { File, Folder };

  HiddenPath(std::string target, Kind kind);
  HiddenPath(const HiddenPath&) = delete;
  HiddenPath& operator=(const HiddenPath&) = delete;
  ~HiddenPath();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Throws StaleError if someone has removed it.
  void check_in_place() const;

 private:
  bool claim(Kind kind);

  std::string target_;
  std::string path_;
  std::optional<PathLock> lock_;
};

/// Moves a file or folder out of sight and then removes it, so that a half-removed array never
/// opens. Returns whether it was there.
bool discard_path(const std::string& path);

/// The folder itself, or its nearest ancestor that exists.
std::string nearest_folder(const std::string& folder);

}  // namespace chunkwise::internal
