#pragma once

#include <memory>
#include <vector>

#include "base/coords.hpp"
#include "format/changes.hpp"
#include "store/claim.hpp"

namespace chunkwise::internal {

/// A writer's turn at a stored array. The constructors wait for other processes whose writes cannot
/// go on beside this one. The threads of this process take turns by `Changes::writer_lock`, so one
/// of its own turns is met only by a write within a write; if those conflict, it is a StaleError.
class Turn {
 public:
  /// To write in a box of the grid of chunks. Other assignments and a resize may go on meanwhile,
  /// but if this one `reads` the array, no other assignment to those chunks.
  static std::shared_ptr<Turn> to_assign(const Location& array, std::shared_ptr<Changes> changes,
                                         const Box& chunks, bool reads);
  /// To change the shape and what lies beyond the edge.
  static std::shared_ptr<Turn> to_resize(const Location& array, std::shared_ptr<Changes> changes);
  /// To put a changed copy in the array's place, which would lose any other write.
  static std::shared_ptr<Turn> to_rewrite(const Location& array, std::shared_ptr<Changes> changes);

  Turn(Location array, std::shared_ptr<Changes> changes);

  [[nodiscard]] Changes& changes() const { return *changes_; }

  /// Throws StaleError if the array has been overwritten or removed, which waits for no turn.
  void check() const;

  /// Whether this may change the shape, and the last turn that could was cut short by a crash.
  [[nodiscard]] bool follows_crash() const { return claim_ && claim_->follows_crash(); }

 private:
  /// Sets one of the flags of `Changes` while this lives. False if it is set already.
  bool try_set(std::atomic<int>& flag);
  [[noreturn]] void fail_nested() const;
  void claim(const ClaimRequest& request);

  Location array_;
  std::shared_ptr<Changes> changes_;
  std::uint64_t replacements_;
  std::vector<std::shared_ptr<void>> flags_;
  std::shared_ptr<void> namesakes_excluded_;
  /// Null if there is no other process to keep waiting.
  std::shared_ptr<Claim> claim_;
};

}  // namespace chunkwise::internal
