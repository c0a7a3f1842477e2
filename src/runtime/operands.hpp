#pragma once

#include <functional>
#include <vector>

#include "array/watched_source.hpp"

namespace chunkwise::internal {

class Peers;

/// The stored arrays that one evaluation reads. It sees one version of each, or throws StaleError.
class Operands {
 public:
  /// For an evaluation whose results take effect as they come, too early for `confirm`. It must be
  /// called before `add`. The sources that the evaluation itself overwrites are not watched.
  void check_each_read(std::function<bool(const Source&)> is_overwritten = {});

  /// Returns what is to be read in place of `source`, of which only `needed` is used.
  [[nodiscard]] SourcePtr add(SourcePtr source, const Region& needed);

  /// Before the first read.
  void check_current() const;

  /// After the last read, and before any result is committed. All ranks call it, if there are
  /// `peers`. Later calls do nothing.
  void confirm(Peers* peers);

  /// After a read has failed: throws StaleError if a change explains that.
  void blame_changes() const;

 private:
  void confirm_all(bool is_shared) const;

  bool checks_each_read_ = false;
  std::function<bool(const Source&)> is_overwritten_;
  std::vector<Watch> local_;
  std::vector<Watch> remote_;
  bool confirmed_ = false;
};

}  // namespace chunkwise::internal
