#pragma once

#include <string>
#include <string_view>

namespace chunkwise::internal {

/// While it lives, files that are written in place below a local folder are left in the system's
/// cache. Each still appears whole or not at all, unless the machine goes down.
class UnsyncedFolder {
 public:
  /// `path` is absolute and clean.
  explicit UnsyncedFolder(const std::string& path);
  UnsyncedFolder(const UnsyncedFolder&) = delete;
  UnsyncedFolder& operator=(const UnsyncedFolder&) = delete;
  ~UnsyncedFolder();

  static bool holds(std::string_view file);

 private:
  std::string prefix_;
};

}  // namespace chunkwise::internal
