#pragma once

#include <string>

#include "store/store.hpp"

namespace chunkwise::internal {

class HiddenPath;

/// The files below the folder at the absolute path `root`. Uploads and stages are written beside
/// their place under a hidden name, synced, and renamed. Folders are made as needed.
StorePtr make_directory_store(const std::string& root);

/// One file in the making, in a hidden folder beside its place. The folder goes with this object.
class FileStage {
 public:
  /// If the key has no local path, the folder is a temporary one, and the commit uploads the file.
  FileStage(StorePtr store, std::string key);
  FileStage(const FileStage&) = delete;
  FileStage& operator=(const FileStage&) = delete;
  ~FileStage() = default;

  /// Where to write the file.
  [[nodiscard]] std::string file() const { return folder_ + "/file"; }
  /// Room for what the file is made from, as a folder and as a store.
  [[nodiscard]] std::string parts_folder() const { return folder_ + "/parts"; }
  [[nodiscard]] StorePtr parts() const;

  /// Syncs the file and renames it. Unless `replace` is set, it throws IoError (EEXIST) if the
  /// target exists. It throws StaleError if a remote target has changed since this object was made.
  void commit(bool replace) const;

 private:
  void upload(bool replace) const;

  StorePtr store_;
  std::string key_;
  /// For an upload, the store as it guards the key, and whether that had a value. Otherwise null.
  StorePtr guarded_;
  bool had_value_ = false;
  std::shared_ptr<const HiddenPath> hidden_;
  std::string folder_;
};

}  // namespace chunkwise::internal
