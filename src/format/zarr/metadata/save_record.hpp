#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/json.hpp"
#include "format/location.hpp"

namespace chunkwise::internal {

// Zarr cannot tell a lost chunk from one that was never written, so a save leaves a record beside
// the array's metadata. It is a file of its own, since older readers refuse unknown fields and
// xarray hands attributes on to other arrays.

inline constexpr const char* kSaveRecordName = "chunkwise.json";

struct SaveRecord {
  /// Every chunk that reaches into this corner of the array was written.
  std::optional<Coords> shape{};
  /// Digests of the zarr.json or .zarray as we wrote it last. With any other, `shape` says nothing:
  /// another program has been at the array, and may have dropped chunks by shrinking it.
  std::vector<std::string> metadata{};
  /// In a remote store, which has no folders to tell apart, what sets this array apart from one
  /// that takes its place.
  std::string id{};
};

/// All is empty if the array has none, or one that cannot be understood. Some servers refuse a key
/// that they do not have, so a refusal counts as none, unless the record `was_there`.
SaveRecord read_save_record(const Location& array, bool was_there = false);

/// The record's shape, if the array's metadata is still as we wrote it.
std::optional<Coords> vouched_shape(const Location& array, bool was_there = false);

/// The record of an array that has all its chunks, and whose zarr.json or .zarray is `metadata`.
std::string save_record_text(std::string_view metadata);

/// For a new array that nobody sees yet, once its metadata is written.
void write_save_record(const Location& staged, bool has_all_chunks);

/// The same for a changed copy of `original`. One that has no record gets none: the programs that
/// write to it may drop chunks.
void write_save_record_of_copy(const Location& staged, const Location& original,
                               bool has_all_chunks);

/// Keeps the record true. To be called before `document` takes the place of `old`, so that a crash
/// in between does no harm. `guarded` is the array within a revision.
void carry_save_record(const Location& array, const Location& guarded, const Json& old,
                       const Json& document, bool has_all_new_chunks);

}  // namespace chunkwise::internal
