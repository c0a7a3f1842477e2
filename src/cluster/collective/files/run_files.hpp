#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "store/files/file_system.hpp"

namespace chunkwise::internal::inline collective {

/// The numbers in the names that are nothing but a number, sorted.
std::vector<std::int64_t> numbered_entries(const std::string& folder);

/// The changes to a run's folder that a crash must find done or not begun. Keys lie below it.
class RunFiles {
 public:
  /// Holds only what is unfinished or on its way out.
  static constexpr const char* kWork = ".work";
  static constexpr const char* kLock = ".lock";

  /// The text of each file, by key.
  using Texts = std::map<std::string, std::string>;

  explicit RunFiles(std::string root) : root_(std::move(root)) {}

  [[nodiscard]] std::string path(const std::string& key = "") const;

  /// An empty folder of this name in the work folder, by its key.
  [[nodiscard]] std::string fresh_stage(const std::string& name) const;
  /// Renames a stage whose files are durable, and makes that durable.
  void install(const std::string& stage, const std::string& key) const;

  /// Makes each folder appear whole, with those files below it. All have the same parent.
  void install_folders(const std::map<std::string, Texts>& folders) const;

  /// Replaces each file at once. Those of one round are durable before any of the next is in place.
  void replace(const std::vector<Texts>& rounds) const;

  /// Deletes a folder, which vanishes whole first.
  void discard(const std::string& key) const;
  /// The key of a folder below `aside` that does not exist yet. Nothing deletes what goes there.
  [[nodiscard]] std::string vacant_aside() const;
  /// Moves these, in order, to the same keys below `aside`.
  void put_aside(const std::vector<std::string>& keys, const std::string& aside) const;

 private:
  std::string root_;
};

}  // namespace chunkwise::internal::inline collective
