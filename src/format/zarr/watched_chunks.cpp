#include "format/zarr/watched_chunks.hpp"

#include <utility>

#include "format/zarr/chunk_watch.hpp"
#include "format/zarr/fetcher.hpp"
#include "format/zarr/reader.hpp"

namespace chunkwise::internal {

namespace {

class WatchedChunks final : public Source, public RemoteSource {
 public:
  WatchedChunks(std::shared_ptr<const Chunks> chunks, VersionChecks checks,
                std::shared_ptr<ChunkWatch> watch)
      : Source(chunks->geometry().shape, chunks->geometry().dtype, chunks->geometry().block_shape),
        chunks_(std::move(chunks)),
        checks_(std::move(checks)),
        watch_(std::move(watch)) {}

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return make_chunk_reader(*chunks_, watch_.get());
  }
  [[nodiscard]] std::int64_t reader_bytes() const override { return chunk_reader_bytes(*chunks_); }
  [[nodiscard]] std::string description() const override { return chunks_->location().path(); }

  /// The fetcher checks a remote array while its first blocks are on their way.
  void check_current() const override {
    checks_.own_writes();
    if (!is_remote()) checks_.array();
  }

  [[nodiscard]] bool is_remote() const override { return chunks_->location().store->is_remote(); }
  [[nodiscard]] std::unique_ptr<Fetcher> fetcher() const override {
    return make_chunk_fetcher(chunks_, checks_.array, watch_);
  }

 private:
  std::shared_ptr<const Chunks> chunks_;
  VersionChecks checks_;
  std::shared_ptr<ChunkWatch> watch_;
};

}  // namespace

Watch watch_chunks(std::shared_ptr<const Chunks> chunks, VersionChecks checks, const Region& needed,
                   bool checks_each_read) {
  const auto watch = std::make_shared<ChunkWatch>(chunks, needed, checks.array, checks_each_read);
  return {std::make_shared<WatchedChunks>(std::move(chunks), std::move(checks), watch),
          [watch](bool is_shared) { watch->confirm(is_shared); }};
}

}  // namespace chunkwise::internal
