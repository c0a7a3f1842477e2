#pragma once

#include <string>

#include "format/location.hpp"
#include "format/stored.hpp"
#include "store/directory_store.hpp"

namespace chunkwise::internal {

/// Throws unless nothing was `found` at the target, or something of the format with that suffix
/// that `options` allow replacing. Returns whether it is the latter.
bool check_can_write_whole(const Location& target, std::string_view suffix,
                           const DraftOptions& options, const Finding& found);

/// The place of a draft that is one file, written in one go.
class NewFile {
 public:
  /// Throws as `check_can_write_whole` does.
  NewFile(const Location& target, std::string_view suffix, const DraftOptions& options);

  [[nodiscard]] const FileStage& stage() const { return stage_; }
  /// Whether there is a file to replace.
  [[nodiscard]] bool replaces() const { return replaces_; }

  /// Puts the staged file in place, and opens the node at the key `inner` of it, read-only.
  StoredNode commit(const std::string& inner);

 private:
  Location target_;
  bool replaces_;
  FileStage stage_;
};

}  // namespace chunkwise::internal
