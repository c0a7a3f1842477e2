#include <algorithm>
#include <atomic>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "array/block_grid.hpp"
#include "chunkwise/config.hpp"
#include "format/zarr/rectilinear/chunks.hpp"
#include "format/zarr/rectilinear/rectilinear.hpp"
#include "store/files/file.hpp"
#include "store/files/local_path.hpp"
#include "store/upload_queue.hpp"

namespace chunkwise::internal {

namespace {

/// A stored chunk's values, until all of them have come.
struct Gathering {
  std::once_flag made;
  std::shared_ptr<std::byte> values;
  std::atomic<std::int64_t> elements = 0;
};

class RectilinearWriter final : public BlockWriter {
 public:
  RectilinearWriter(const Location& location, const Json& document, std::optional<int> keep_bits,
                    Finish finish)
      : finish_(std::move(finish)),
        chunks_(location, document, keep_bits, Missing::Fill),
        geometry_(geometry_to_write(chunks_.grid(), chunks_.metadata().geometry)),
        uploads_(std::in_place, *location.store) {
    const Coords& counts = chunks_.grid().counts();
    // A size that the codecs do not take should show before any work.
    for (int axis = 0; axis < counts.size() && product(counts) != 0; ++axis) {
      for (Coords chunk(counts.size(), 0); chunk[axis] < counts[axis]; ++chunk[axis]) {
        static_cast<void>(chunks_.of_shape(chunks_.grid().box_of(chunk).shape));
      }
    }
  }

  [[nodiscard]] const ArrayGeometry& geometry() const override { return geometry_; }

  /// Two chunks are being gathered, and one is being encoded.
  [[nodiscard]] std::int64_t open_chunk_bytes() const override {
    return 4 * byte_size(chunks_.grid().largest(), geometry_.dtype);
  }

  [[nodiscard]] std::unique_ptr<ChunkWriter> open_chunk(const Coords& /*chunk*/) override {
    return std::make_unique<Dealer>(*this);
  }

  BlockArrayPtr commit() override {
    if (written_ != product(chunks_.grid().counts())) throw std::logic_error("a block is missing");
    uploads_->finish();  // NOLINT(bugprone-unchecked-optional-access)
    uploads_.reset();
    return std::exchange(finish_, nullptr)();
  }

 private:
  class Dealer final : public ChunkWriter {
   public:
    explicit Dealer(RectilinearWriter& writer) : writer_(writer) {}

    void put(const Coords& block, ByteView values, Scratch& scratch) override {
      writer_.deal(block, values, scratch);
    }
    void commit(Scratch& /*scratch*/) override {}

   private:
    RectilinearWriter& writer_;
  };

  void deal(const Coords& block, ByteView values, Scratch& scratch) {
    const Box inside = cell_box(block, geometry_.block_shape, geometry_.shape);
    const Box whole{Coords(block.size(), 0), geometry_.shape};
    const Box positions = chunks_.grid().chunks_holding(inside);
    for (std::int64_t i = 0; i < product(positions.shape); ++i) {
      const Coords chunk = position_in(positions, i);
      const Box box = chunks_.grid().box_of(chunk);
      const std::int64_t elements = product(common_box(box, whole).shape);
      const std::size_t bytes = BlockLayout{box.shape, geometry_.dtype}.bytes();
      std::unique_lock lock(mutex_);
      Gathering& gathering = gatherings_[chunk.to_shape()];
      lock.unlock();
      std::call_once(gathering.made, [&] {
        gathering.values = room_for(bytes);
        if (elements == product(box.shape)) return;
        fill_bytes({gathering.values.get(), bytes}, geometry_.fill_value);
      });
      const MutableBytes gathered(gathering.values.get(), bytes);
      const Box part = common_box(box, inside);
      copy_box(gathered, box, values, {inside.start, geometry_.block_shape}, part,
               geometry_.dtype.itemsize());
      if ((gathering.elements += product(part.shape)) != elements) continue;
      write(chunk, box, gathered, scratch);
      lock.lock();
      gatherings_.erase(chunk.to_shape());
    }
  }

  /// With several uneven axes, more chunks may wait than the budget holds. Those go to files.
  std::shared_ptr<std::byte> room_for(std::size_t bytes) {
    const auto size = static_cast<std::int64_t>(bytes);
    if (held_ != 0 && held_ + size > config_.memory / 4) {
      const File file = File::nameless(temporary_root(config_.temp_dir));
      file.allocate(bytes);
      return file.map(true);
    }
    const auto buffer = std::make_shared<AlignedBuffer>(bytes);
    held_ += size;
    return {buffer->data(), [this, buffer, size](std::byte*) { held_ -= size; }};
  }

  void write(const Coords& chunk, const Box& box, ByteView values, Scratch& scratch) {
    const auto heap = std::make_shared<BlockHeap>();
    const std::shared_ptr<const Chunks> regular = chunks_.of_shape(box.shape);
    BlockEdits edits(regular->entries_per_chunk());
    const Scratch::Frame frame(scratch);
    const MutableBytes block = scratch.take(block_layout(regular->geometry()).bytes());
    for (const StoredBlock& part :
         blocks_holding(chunks_, common_box(box, {Coords(chunk.size(), 0), geometry_.shape}))) {
      copy_box(block, part.box, values, box, part.box, geometry_.dtype.itemsize());
      edits[regular->entry_of(part.position)] = regular->encode(block, *heap, scratch);
    }
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
    uploads_->add(2 * heap->allocated_bytes(), [regular, chunk, heap, all = std::move(edits)] {
      Scratch own;
      regular->write(*regular->location().store, {chunk, nullptr, {}}, all, own);
    });
    ++written_;
  }

  /// It holds the stage, which must outlast the uploads.
  Finish finish_;
  RectilinearChunks chunks_;
  ArrayGeometry geometry_;
  Config config_ = config();
  std::atomic<std::int64_t> held_ = 0;
  std::atomic<std::int64_t> written_ = 0;
  std::mutex mutex_;
  std::map<Shape, Gathering> gatherings_;
  std::optional<UploadQueue> uploads_;
};

}  // namespace

// The engine gets chunks that span each uneven axis, so that no stored chunk lies in two.
ArrayGeometry geometry_to_write(const RectilinearGrid& grid, ArrayGeometry geometry) {
  Coords& block = geometry.block_shape = geometry.chunk_shape;
  for (int axis = 0; axis < block.size(); ++axis) {
    if (grid.is_even(axis)) continue;
    const std::int64_t slice = byte_size(block, geometry.dtype) / block[axis];
    block[axis] = std::clamp<std::int64_t>(default_block_bytes() / slice, 1, geometry.shape[axis]);
    geometry.chunk_shape[axis] = round_up(geometry.shape[axis], block[axis]);
  }
  return geometry;
}

std::unique_ptr<BlockWriter> make_rectilinear_writer(const Location& location, const Json& document,
                                                     std::optional<int> keep_bits, Finish finish) {
  try {
    return std::make_unique<RectilinearWriter>(location, document, keep_bits, std::move(finish));
  } catch (const DataError& error) {
    throw ValueError(error.what());
  }
}

}  // namespace chunkwise::internal
