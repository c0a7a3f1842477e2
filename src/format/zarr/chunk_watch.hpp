#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "array/remote_source.hpp"
#include "array/watched_source.hpp"
#include "format/zarr/chunks.hpp"
#include "index/index_map.hpp"

namespace chunkwise::internal {

/// The ways in which a version of a Zarr array goes out of date. Each throws StaleError.
struct VersionChecks {
  /// This process has written to the array.
  std::function<void()> own_writes;
  /// Any program has removed, shrunk or replaced it.
  std::function<void()> array;
};

/// An array as the source of one evaluation, which remembers what that has read. If all that is
/// still stored at its end, it has seen the array as it is at that moment. Thread-safe.
///
/// Of a chunk that is needed whole, the stamp tells enough. Any other may be rewritten for the sake
/// of other elements, as by an append, so of those the needed values are compared. To stay cheap it
/// remembers only so much: what was read first, which had the longest time to change.
class ChunkWatch final : public Source,
                         public RemoteSource,
                         public std::enable_shared_from_this<ChunkWatch> {
 public:
  ChunkWatch(std::shared_ptr<const Chunks> chunks, Region needed, VersionChecks checks,
             bool checks_each_chunk);

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override;
  [[nodiscard]] std::int64_t reader_bytes() const override;
  [[nodiscard]] std::string description() const override { return chunks_->location().path(); }
  void check_current() const override;
  [[nodiscard]] bool is_remote() const override { return has_latency_; }
  [[nodiscard]] std::unique_ptr<Fetcher> fetcher() const override;

  /// The needed elements of a block, if it is worth reading only those.
  [[nodiscard]] std::optional<Region> part_to_read(const Coords& block) const;

  // Readers make these calls, which may throw StaleError.

  ValueStamp note_opened(const OpenChunk& chunk) const;
  /// `stamp` is what `note_opened` gave for the block's chunk.
  void note_read(const Coords& block, ValueStamp stamp, MutableBytes values,
                 Scratch& scratch) const;

  /// As `Watch::confirm`.
  void confirm(bool is_shared) const;

 private:
  struct SeenChunk {
    ValueStamp stamp;
    bool is_needed_whole;
    /// Whether it was also seen with another stamp.
    bool has_varied = false;
    /// Of the needed values, by the numbers of their blocks.
    std::map<std::int64_t, std::uint64_t> digests{};
  };

  [[nodiscard]] bool is_needed_whole(const Coords& chunk) const;
  /// The needed elements of a cell of a grid, from the cell's corner.
  [[nodiscard]] Region needed_in(const Coords& cell, const Coords& cell_shape) const;
  [[nodiscard]] std::uint64_t digest(const Coords& block, MutableBytes values,
                                     Scratch& scratch) const;
  void check_array_from_now() const;
  void confirm_chunk(std::int64_t number, const SeenChunk& seen) const;
  [[noreturn]] void fail_written(const Coords& chunk) const;

  std::shared_ptr<const Chunks> chunks_;
  Region needed_;
  VersionChecks checks_;
  bool checks_each_chunk_;
  bool has_latency_;
  Coords chunk_grid_;
  Coords block_grid_;

  mutable std::mutex mutex_;
  /// By the numbers of the chunks.
  mutable std::map<std::int64_t, SeenChunk> seen_;
  mutable std::int64_t digests_left_;

  /// Held during a check of the array, whose number is `checks_begun_`.
  mutable std::mutex checking_;
  mutable std::atomic<std::uint64_t> checks_begun_ = 0;
  mutable std::uint64_t last_passed_check_ = 0;
};

}  // namespace chunkwise::internal
