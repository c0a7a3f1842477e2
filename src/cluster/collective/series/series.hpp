#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/collective/series/row_chunks.hpp"
#include "cluster/collective/series/series_group.hpp"

namespace chunkwise::internal::inline collective {

/// What one call adds to a series.
struct NewStep {
  std::int64_t step;
  /// NaN if it has none.
  double time;
  /// The row of each array, as it is stored. It is empty unless the array is gathered.
  std::map<std::string, Bytes> rows{};
};

/// A run's time steps, as the leader keeps them. Steps are added in memory, and last once they are
/// saved. Replacing the metadata of the array `step` commits them, and the group's shows them.
class TimeSeries {
 public:
  static constexpr const char* kKey = "series";

  /// An array as a job has defined it.
  struct Wanted {
    Json document;
    /// The JSON text of the attributes that the job has given.
    std::string attrs;
    /// Whether floats are to be packed by them.
    bool packs;
  };

  /// Makes the group, with no members, if it is absent.
  static void lay_out(const RunFiles& files);

  /// Reads what is committed, if anything is. Throws DataError if that is damaged.
  explicit TimeSeries(RunFiles files, SeriesGroup::Source source = SeriesGroup::Source::Files);

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  /// Without the labels.
  [[nodiscard]] const ArrayDocuments& arrays() const { return arrays_; }
  [[nodiscard]] std::int64_t rows(const std::string& name) const {
    return timeline_.contents.of(name).size();
  }
  // These throw KeyError if there is no such step, or if it does not hold the array.
  [[nodiscard]] std::int64_t place_of(std::int64_t step) const;
  [[nodiscard]] std::int64_t row_of(const std::string& name, std::int64_t step) const;

  /// Gets ready for the chunks of `next`, or throws ValueError. Those of its arrays that are
  /// `wanted` are made if they are new. Others must be alike, and keep their chunks and codecs.
  void prepare(const NewStep& next, const std::map<std::string, Wanted>& wanted);
  /// Once those chunks are durable.
  void add(const NewStep& next);
  /// Whether it is time to save: a step has chunks of its own, or readers have waited long enough,
  /// or the rows take too much memory. It waits a little for a step that seems to lack an array.
  [[nodiscard]] bool is_due() const;
  [[nodiscard]] bool has_unsaved() const { return has_unsaved_; }
  /// If it fails, all that was added waits for the next try.
  void save();
  /// The same, except that a failure takes back `added`, which was the last.
  void save_or_take_back(const NewStep& added);
  /// Lays these attributes over those of the array, if there is one, at the next `save`. They are
  /// left to `prepare` if they would change the meaning of the stored values.
  void annotate(const std::string& name, const std::string& attrs);

  /// Completes or undoes the `rewind` of a job that was killed. Returns where steps went, if any.
  std::string resume_rewind();
  /// Makes all of the series that the steps after `last` become, but for the chunks to be moved.
  void stage_rewind(std::int64_t last) const;
  /// Then moves them into the folder with the key `aside`. Returns their path, if there are any.
  std::string rewind(std::int64_t last, const std::string& aside);

 private:
  using Clock = std::chrono::steady_clock;

  /// The rows of a gathered array from `first` on, which starts the first chunk that is not full.
  struct Tail {
    RowChunks chunks;
    std::int64_t first;
    Bytes rows;
  };

  [[nodiscard]] static std::string key_of(const std::string& name) { return join_key(kKey, name); }
  void check_order(const NewStep& next) const;
  void check_like(const std::string& name, const Wanted& wanted) const;
  void check_vacant(const ArrayDocuments& arrays) const;
  void create(const ArrayDocuments& arrays);
  void overlay_attrs(const std::string& name, const std::string& attrs);
  void drop_empty_arrays();

  /// Reads the attributes anew, since the user may change them between any two steps.
  [[nodiscard]] SeriesMembers members(const Contents& contents, const SeriesGroup& stored) const;
  /// Makes the stored series that of `contents`, which may have more or fewer steps than it has.
  void store(const Contents& contents, bool grows);
  /// Cuts the stored metadata back to what was saved last.
  void retract();
  std::string move_rows_aside(const std::string& aside) const;
  void remove_chunks_beyond_the_end() const;

  RunFiles files_;
  ArrayDocuments arrays_;
  Timeline timeline_;
  std::map<std::string, Tail> tails_;
  /// The time of the last step, as it was before the last `add`. Empty if that began the step.
  std::optional<double> time_before_;

  Contents saved_;
  /// Set while stored metadata may count more than `saved_` does.
  bool overlong_ = false;
  bool has_unsaved_ = false;
  std::int64_t unsaved_bytes_ = 0;
  std::map<std::string, Json> unsaved_attrs_;
  Clock::time_point due_ = Clock::time_point::min();
  /// How many steps there were when a save fell due.
  std::optional<std::int64_t> due_length_;
};

}  // namespace chunkwise::internal::inline collective
