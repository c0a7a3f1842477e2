#include "format/zarr/rectilinear/source.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "array/block_grid.hpp"
#include "format/zarr/fetcher.hpp"
#include "format/zarr/reader.hpp"

namespace chunkwise::internal {

namespace {

/// Has `read` fill the stored block `part`, and puts what it shares with `box` into `out`.
template <class Read>
void place(const StoredBlock& part, const Box& box, MutableBytes out, Scratch& scratch, Read read) {
  if (part.box.start == box.start && part.box.shape == box.shape) return read(out);
  const BlockLayout layout = block_layout(part.chunks->geometry());
  const Scratch::Frame frame(scratch);
  const MutableBytes values = scratch.take(layout.bytes());
  read(values);
  copy_box(out, box, values, part.box, common_box(box, part.box), layout.dtype.itemsize());
}

/// What is not read must still hold valid elements, as strings are pointers.
void clear_unless_covered(const std::vector<StoredBlock>& parts, const Box& box, MutableBytes out) {
  std::int64_t covered = 0;
  for (const StoredBlock& part : parts) covered += product(common_box(box, part.box).shape);
  if (covered != product(box.shape)) std::ranges::fill(out, std::byte{0});
}

class Reader final : public BlockReader {
 public:
  explicit Reader(const RectilinearSource& source) : source_(source) {}

  void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
    constexpr std::size_t kMostReaders = 4;
    const Box box = source_.box_of(block);
    const std::vector<StoredBlock> parts = source_.parts_of(block);
    clear_unless_covered(parts, box, out);
    for (const StoredBlock& part : parts) {
      if (readers_.size() == kMostReaders && !readers_.contains(part.chunks)) readers_.clear();
      std::unique_ptr<BlockReader>& reader = readers_[part.chunks];
      if (!reader) reader = make_chunk_reader(*part.chunks);
      place(part, box, out, scratch,
            [&](MutableBytes values) { reader->read(part.position, values, scratch); });
    }
  }

 private:
  const RectilinearSource& source_;
  std::map<std::shared_ptr<const Chunks>, std::unique_ptr<BlockReader>> readers_;
};

/// A stored block on its way. If several of the engine's blocks overlap it, the first decodes it.
struct ComingPart {
  StoredBlock block;
  int users = 0;
  std::unique_ptr<FetchedBlock> fetched;
  std::mutex mutex{};
  Bytes values{};
  std::exception_ptr failure{};

  void read(MutableBytes out, Scratch& scratch) {
    if (users == 1) return fetched->read(out, scratch);
    const std::scoped_lock lock(mutex);
    if (failure) std::rethrow_exception(failure);
    if (values.empty()) {
      try {
        fetched->read(out, scratch);
      } catch (...) {
        failure = std::current_exception();
        throw;
      }
      values.assign(out.begin(), out.end());
    } else {
      std::ranges::copy(values, out.begin());
    }
  }
};

class ComingBlock final : public FetchedBlock {
 public:
  ComingBlock(const Box& box, std::vector<std::shared_ptr<ComingPart>> parts)
      : box_(box), parts_(std::move(parts)) {}

  void read(MutableBytes out, Scratch& scratch) override {
    std::ranges::fill(out, std::byte{0});
    for (const std::shared_ptr<ComingPart>& part : std::exchange(parts_, {})) {
      place(part->block, box_, out, scratch,
            [&](MutableBytes values) { part->read(values, scratch); });
    }
  }

 private:
  Box box_;
  std::vector<std::shared_ptr<ComingPart>> parts_;
};

class PartFetcher final : public Fetcher {
 public:
  explicit PartFetcher(const RectilinearSource& source) : source_(source) {}

  std::vector<std::unique_ptr<FetchedBlock>> fetch(std::span<const Coords> blocks) override {
    // By where they start.
    std::map<Shape, std::shared_ptr<ComingPart>> known;
    std::map<std::shared_ptr<const Chunks>, std::vector<ComingPart*>> by_shape;
    std::vector<std::unique_ptr<FetchedBlock>> coming;
    for (const Coords& block : blocks) {
      std::vector<std::shared_ptr<ComingPart>> parts;
      for (const StoredBlock& part : source_.parts_of(block)) {
        std::shared_ptr<ComingPart>& shared = known[part.box.start.to_shape()];
        if (!shared) {
          shared = std::make_shared<ComingPart>();
          shared->block = part;
          by_shape[part.chunks].push_back(shared.get());
        }
        ++parts.emplace_back(shared)->users;
      }
      coming.push_back(std::make_unique<ComingBlock>(source_.box_of(block), std::move(parts)));
    }
    for (const auto& [chunks, parts] : by_shape) {
      std::unique_ptr<Fetcher>& fetcher = fetchers_[chunks->geometry().chunk_shape.to_shape()];
      if (!fetcher) fetcher = make_chunk_fetcher(chunks, [] {});
      std::vector<Coords> positions;
      for (const ComingPart* part : parts) positions.push_back(part->block.position);
      std::vector<std::unique_ptr<FetchedBlock>> fetched = fetcher->fetch(positions);
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i]->fetched = std::move(fetched[i]);
    }
    return coming;
  }

 private:
  const RectilinearSource& source_;
  std::map<Shape, std::unique_ptr<Fetcher>> fetchers_;
};

}  // namespace

ArrayGeometry geometry_to_read(const RectilinearChunks& chunks) {
  ArrayGeometry geometry = chunks.metadata().geometry;
  if (chunks.metadata().encoding.index) return geometry;
  // A chunk that two blocks overlap is decoded twice, and longer blocks have fewer of those.
  constexpr std::int64_t kMostChunks = 8;
  constexpr std::int64_t kMostBytes = 4 * kMiB;
  Coords& block = geometry.block_shape;
  for (std::int64_t chunks_held = 1; chunks_held < kMostChunks; chunks_held *= 2) {
    for (int axis = 0; axis < block.size(); ++axis) {
      if (chunks.grid().is_even(axis)) continue;
      if (byte_size(block, geometry.dtype) <= kMostBytes / 2) block[axis] *= 2;
      block[axis] = std::min(block[axis], geometry.shape[axis]);
    }
  }
  geometry.chunk_shape = block;
  return geometry;
}

RectilinearSource::RectilinearSource(std::shared_ptr<const RectilinearChunks> chunks,
                                     const Box& needed, std::function<void()> check)
    : Source(chunks->metadata().geometry.shape, chunks->metadata().geometry.dtype,
             geometry_to_read(*chunks).block_shape),
      chunks_(std::move(chunks)),
      needed_(needed),
      check_(std::move(check)) {}

std::unique_ptr<BlockReader> RectilinearSource::reader() const {
  return std::make_unique<Reader>(*this);
}

std::int64_t RectilinearSource::reader_bytes() const {
  const std::shared_ptr<const Chunks> largest = chunks_->of_shape(chunks_->grid().largest());
  return chunk_reader_bytes(*largest) + byte_size(largest->geometry().block_shape, dtype());
}

std::unique_ptr<Fetcher> RectilinearSource::fetcher() const {
  return std::make_unique<PartFetcher>(*this);
}

Box RectilinearSource::box_of(const Coords& block) const {
  return {cell_box(block, block_shape(), shape()).start, block_shape()};
}

std::vector<StoredBlock> RectilinearSource::parts_of(const Coords& block) const {
  return blocks_holding(*chunks_, common_box(box_of(block), needed_));
}

}  // namespace chunkwise::internal
