#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/collective/files/array_documents.hpp"
#include "cluster/collective/files/run_files.hpp"

namespace chunkwise::internal::inline collective {

/// The numbers in the names that are nothing but a number, sorted.
std::vector<std::int64_t> numbered_entries(const std::string& folder);

/// A run's time steps, as the leader keeps them.
class TimeSeries {
 public:
  static constexpr const char* kKey = "series";

  /// Makes the group, with no members, if it is absent.
  static void lay_out(const RunFiles& files);

  /// Reads what is committed, if anything is. Throws DataError if that is damaged.
  explicit TimeSeries(RunFiles files);

  [[nodiscard]] std::int64_t length() const { return std::ssize(steps_); }
  /// Without `step` and `time`.
  [[nodiscard]] const ArrayDocuments& arrays() const { return arrays_; }
  /// Throws KeyError if there is no such step.
  [[nodiscard]] std::int64_t row_of(std::int64_t step) const;
  /// NaN if it has none.
  [[nodiscard]] double time_at(std::int64_t row) const;

  /// Gets ready for chunks just beyond the end. An empty series becomes one of the arrays `wanted`.
  /// Any other must have those, and keeps its own chunks, blocks and attributes.
  void prepare(std::int64_t step, const ArrayDocuments& wanted);
  /// Once those chunks are durable.
  void commit(std::int64_t step, double time);

  /// Keeps the steps up to `last`, or none, and returns the keys of the chunks beyond them.
  std::vector<std::string> rewind(std::optional<std::int64_t> last);

 private:
  void create(const ArrayDocuments& arrays);
  void check_like(const ArrayDocuments& wanted) const;
  /// All members, at that length.
  [[nodiscard]] ArrayDocuments members(std::int64_t length) const;
  /// The files of the members' metadata, and the group's.
  [[nodiscard]] std::pair<RunFiles::Texts, RunFiles::Texts> metadata(std::int64_t length) const;
  /// Cuts the stored metadata back to the length of this object.
  void retract();

  RunFiles files_;
  ArrayDocuments labels_;
  ArrayDocuments arrays_;
  std::vector<std::int64_t> steps_;
  std::vector<double> times_;
  /// Set while stored metadata may count more steps than this object does.
  bool overlong_ = false;
};

}  // namespace chunkwise::internal::inline collective
