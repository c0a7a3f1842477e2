#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "store/files/file.hpp"

namespace chunkwise::internal {

class TemporaryFolder {
 public:
  TemporaryFolder() { std::filesystem::create_directory(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] std::string path() const { return path_; }

  [[nodiscard]] std::vector<std::string> hidden_files() const {
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
      if (entry.path().filename().native().starts_with('.')) found.push_back(entry.path());
    }
    return found;
  }

 private:
  std::filesystem::path path_ = std::filesystem::canonical(std::filesystem::temp_directory_path()) /
                                ("chunkwise-test-" + unique_suffix());
};

}  // namespace chunkwise::internal
