#pragma once

// A series as Zarr. The labels `step` and `time` list all its steps, and an array that each of them
// holds has the first axis `step`. Arrays that have the same part of the steps share an axis with
// labels of its own, such as `step_u` and `time_u`. The first of them owns it.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "cluster/collective/files/array_documents.hpp"
#include "cluster/collective/files/run_files.hpp"
#include "cluster/collective/series/timeline.hpp"

namespace chunkwise::internal::inline collective {

inline constexpr const char* kSteps = "step";
inline constexpr const char* kTimes = "time";

/// The length of an array's first axis.
std::int64_t row_count(const Json& array);

/// The metadata of a series as it is stored.
struct SeriesGroup {
  /// Where the members' documents come from. Only the listing holds still while a job writes.
  enum class Source : std::uint8_t { Files, Listing };

  /// Throws DataError if it is damaged, and ValueError if it is of a later version.
  explicit SeriesGroup(std::string folder, Source source = Source::Files);

  /// The group's zarr.json in the present version, with these consolidated members.
  static std::string text(const std::string& attrs, const ArrayDocuments& members);

  /// Throws DataError if the arrays are not as a run leaves them, even when it is killed.
  [[nodiscard]] Timeline read_timeline() const;
  /// The names of all members and of their dimensions.
  [[nodiscard]] std::set<std::string> names_in_use() const;

  std::string path;
  std::string attrs;
  /// The arrays of steps and of times, for all axes.
  ArrayDocuments labels;
  /// The other arrays whose first axis is one of steps.
  ArrayDocuments growing;
  /// What else the user has put there, such as coordinates, at any depth.
  ArrayDocuments fixed;
  /// How many steps the listing counts, if it is that which commits them, as in version 1.
  std::optional<std::int64_t> listed_steps;
};

/// The members that a series with some contents has.
struct SeriesMembers {
  struct Label {
    Json document;
    Places places;
    bool holds_times;

    /// Its chunks from the one with `row` on. Their keys lie below `key`.
    [[nodiscard]] RunFiles::Texts chunks(const RunFiles& files, const std::string& key,
                                         const Timeline& timeline, std::int64_t row) const;
  };

  /// `documents` are those of the arrays, of any length and along any axis of steps. The labels
  /// keep the names and the attributes that they have in `stored`.
  SeriesMembers(const Contents& contents, ArrayDocuments documents, const SeriesGroup& stored);

  /// All but the arrays without rows.
  [[nodiscard]] ArrayDocuments listing() const;

  std::map<std::string, Label> labels;
  ArrayDocuments arrays;
};

/// The metadata files of an array that has all its chunks. Their keys lie below `key`.
RunFiles::Texts array_files(const std::string& key, const Json& document);

}  // namespace chunkwise::internal::inline collective
