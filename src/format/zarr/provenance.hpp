#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "base/mutexes.hpp"
#include "format/zarr/save_record.hpp"
#include "store/file_stamp.hpp"
#include "store/folder_identity.hpp"

namespace chunkwise::internal {

class Chunks;

/// Which array was at a location when it was opened, and what its save had written. Thread-safe.
class Provenance {
 public:
  Provenance(Location array, bool is_v2);

  /// Whether the chunk that begins at `corner`, which is absent, was written once.
  [[nodiscard]] bool has_lost(const Coords& corner) const;

  /// Whether no other array, nor a changed copy, has taken its place.
  [[nodiscard]] bool is_same_array() const;

  /// Whether the array is still there, not shrunk, and such that `known` and the packing in `attrs`
  /// read it right. Appending does no harm. Throws StaleError if it has been removed.
  [[nodiscard]] bool still_holds(const Chunks& known,
                                 const std::function<std::string()>& attrs) const;

 private:
  using Stamps = std::array<std::optional<FileStamp>, 2>;

  /// Of the files that hold the metadata. Empty unless they are local.
  [[nodiscard]] Stamps metadata_stamps() const;

  Location array_;
  bool is_v2_;
  /// Empty unless it is local.
  std::string path_;
  FolderIdentity folder_;
  SaveRecord record_;
  mutable std::atomic<bool> record_is_void_ = false;
  mutable BriefMutex mutex_;
  /// With which `still_holds` was last true, so that it need not read the metadata each time.
  mutable Stamps good_stamps_;
};

}  // namespace chunkwise::internal
