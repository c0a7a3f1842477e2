#pragma once

#include <functional>
#include <memory>

#include "array/remote_source.hpp"
#include "format/zarr/rectilinear/chunks.hpp"

namespace chunkwise::internal {

/// The regular partition in which the engine reads such an array.
ArrayGeometry geometry_to_read(const RectilinearChunks& chunks);

/// Reads the blocks of that partition. It leaves out the chunks that lie outside `needed`.
class RectilinearSource final : public Source, public RemoteSource {
 public:
  /// `check` serves as `check_current`.
  RectilinearSource(std::shared_ptr<const RectilinearChunks> chunks, const Box& needed,
                    std::function<void()> check);

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override;
  [[nodiscard]] std::int64_t reader_bytes() const override;
  [[nodiscard]] std::string description() const override { return chunks_->location().path(); }
  void check_current() const override { check_(); }
  [[nodiscard]] bool is_remote() const override {
    return chunks_->location().store->traits().has_latency;
  }
  [[nodiscard]] std::unique_ptr<Fetcher> fetcher() const override;

  /// Where a block lies, with what reaches beyond the edge.
  [[nodiscard]] Box box_of(const Coords& block) const;
  [[nodiscard]] std::vector<StoredBlock> parts_of(const Coords& block) const;

 private:
  std::shared_ptr<const RectilinearChunks> chunks_;
  Box needed_;
  std::function<void()> check_;
};

}  // namespace chunkwise::internal
