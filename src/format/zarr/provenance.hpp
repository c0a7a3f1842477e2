#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "base/threads/mutexes.hpp"
#include "format/zarr/metadata/save_record.hpp"
#include "store/files/file_stamp.hpp"

namespace chunkwise::internal {

class Chunks;

/// Which array was at a location when it was opened, and what its save had written. Thread-safe.
class Provenance {
 public:
  Provenance(Location array, bool is_v2);

  /// Whether the chunk that begins at `corner`, which is absent, was written once.
  [[nodiscard]] bool has_lost(const Coords& corner) const;

  /// From now on, the array that is at the location counts as the one that was opened. Returns
  /// whether it is another.
  bool follow() const;  // NOLINT(*nodiscard)

  /// Whether the array is still there, not shrunk, and such that `known` and the packing in `attrs`
  /// read it right. Appending does no harm. Throws StaleError if it has been removed.
  [[nodiscard]] bool still_holds(const Chunks& known,
                                 const std::function<std::string()>& attrs) const;

 private:
  using Stamps = std::array<std::optional<FileStamp>, 2>;

  /// A local array is known by its folder, and a remote one may have the id of its save.
  [[nodiscard]] std::string identity_now() const;
  /// The stamps of the files that hold the metadata. They are empty unless those are local.
  [[nodiscard]] Stamps metadata_stamps() const;

  Location array_;
  bool is_v2_;
  /// Empty unless it is local.
  std::string path_;
  /// No chunk outside it can be lost.
  std::optional<Coords> saved_shape_;
  bool had_id_;
  mutable std::atomic<bool> record_is_void_ = false;
  mutable BriefMutex mutex_;
  mutable std::string identity_;
  /// With which `still_holds` was last true, so that it need not read the metadata each time.
  mutable Stamps good_stamps_;
};

}  // namespace chunkwise::internal
