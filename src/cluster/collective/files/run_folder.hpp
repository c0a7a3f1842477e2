#pragma once

#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/collective/series/series.hpp"
#include "store/files/path_lock.hpp"

namespace chunkwise::internal::inline collective {

/// A run on disk, as its leader sees it. It takes the lock at the first change.
class RunFolder {
 public:
  /// The paths of what a restart has moved. Each is empty if it has moved no such thing.
  struct MovedAside {
    std::string checkpoints;
    /// Set only if no time step has stayed.
    std::string whole_series;
  };

  static constexpr const char* kUnsavedWords = "the last time steps were not saved";

  /// Throws IoError if something other than a run is at `path`.
  explicit RunFolder(const std::string& path);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  /// Saves the time steps that wait in memory, or says on stderr why it cannot.
  ~RunFolder();

  [[nodiscard]] const RunFiles& files() const { return files_; }
  static std::string checkpoint_key(std::int64_t step);
  /// Their steps, sorted.
  [[nodiscard]] std::vector<std::int64_t> checkpoints() const;

  /// Locks the run, making it if it is absent, and empties the work folder.
  void begin_restart();
  /// Leaves `step`, if any, as the last checkpoint and time step.
  MovedAside finish_restart(std::optional<std::int64_t> step);

  /// Null until the run has been restarted or written to.
  [[nodiscard]] TimeSeries* open_series() { return series_ ? &*series_ : nullptr; }
  void save_steps();

  // These throw IoError (EEXIST) if the run was there before and has not been restarted.
  TimeSeries& series_to_write();
  /// The key of an empty folder for the checkpoint's files.
  std::string stage_checkpoint(std::int64_t step);

  /// Adds the metadata and the manifest to the stage's durable chunks, and puts it in place.
  void commit_checkpoint(std::int64_t step, const std::string& stage, const ArrayDocuments& arrays,
                         const std::string& attrs, const std::string& chunk_lines) const;
  void prune(std::int64_t keep) const;

 private:
  /// False if the place is vacant.
  [[nodiscard]] bool exists() const;
  void lock();
  void lay_out() const;

  RunFiles files_;
  /// The child of a fork must leave its parent's steps alone.
  pid_t process_ = getpid();
  std::optional<PathLock> lock_;
  bool may_write_ = false;
  /// Set once the run is ready to be written.
  std::optional<TimeSeries> series_;
};

}  // namespace chunkwise::internal::inline collective
