#include "store/files/local_path.hpp"

#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "chunkwise/config.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

namespace fs = std::filesystem;

std::string temporary_root(std::string chosen) {
  if (chosen.empty()) chosen = config().temp_dir;
  std::error_code error;
  if (chosen.empty()) chosen = fs::temp_directory_path(error);
  if (error) fail_io("use", "the temporary folder that TMPDIR names", error.value());
  return chosen;
}

std::shared_ptr<const HiddenPath> make_scratch_folder(const std::string& root) {
  const std::string target = fs::absolute(root) / "temporary files";
  std::error_code error;
  if (!fs::is_directory(root, error)) fail_io("create", target, error ? error.value() : ENOTDIR);
  // A forked child shares the folder, but must leave it to its parent.
  return {new HiddenPath(target, HiddenPath::Kind::Folder),
          [maker = getpid()](const HiddenPath* folder) {
            if (getpid() == maker) delete folder;
          }};
}

}  // namespace chunkwise::internal
