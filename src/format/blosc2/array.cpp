#include <algorithm>
#include <cerrno>
#include <list>
#include <utility>

#include "base/fail.hpp"
#include "codec/coders/filters.hpp"
#include "format/blosc2/blosc2.hpp"
#include "format/blosc2/metadata.hpp"
#include "index/projection.hpp"
#include "store/files/kept_file.hpp"

namespace chunkwise::internal {

namespace {

/// The engine needs one regular grid of blocks. Where Blosc2's do not divide a chunk, its blocks
/// are a divisor of the chunk that spans several of them, so that few are decoded twice.
ArrayGeometry regular_geometry(const Blosc2Grid& grid, const Scalar& fill_value) {
  constexpr std::int64_t kLeastSpanned = 4;
  ArrayGeometry geometry{grid.shape, grid.type.dtype, grid.chunk_shape, grid.block_shape,
                         fill_value};
  for (int axis = 0; axis < grid.shape.size(); ++axis) {
    std::int64_t& chunk = geometry.chunk_shape[axis];
    std::int64_t& block = geometry.block_shape[axis];
    if (grid.shape[axis] <= chunk) chunk = round_up(chunk, block);
    if (chunk % block == 0) continue;
    const std::int64_t least = kLeastSpanned * block;
    block = chunk;
    for (std::int64_t factor = 2; factor * factor <= chunk; ++factor) {
      for (const std::int64_t divisor : {factor, chunk / factor}) {
        if (chunk % divisor == 0 && divisor >= least) block = std::min(block, divisor);
      }
    }
  }
  return geometry;
}

class Blosc2Values final : public FileBlocks {
 public:
  Blosc2Values(Location location, std::shared_ptr<const Value> file, Blosc2Frame frame,
               const Blosc2Grid& grid, const Scalar& fill_value)
      : FileBlocks(regular_geometry(grid, fill_value), location.path(), "a Blosc2 array",
                   location.store->traits().has_latency),
        location_(std::move(location)),
        file_(std::move(file)),
        frame_(std::move(frame)),
        grid_(grid),
        chunks_(grid_shape(grid.shape, grid.chunk_shape)),
        sizes_(grid.checked_sizes()),
        stored_blocks_(grid.chunk_shape, grid.block_shape,
                       dense_strides(grid.block_shape, dtype().itemsize())),
        setting_(dtype().itemsize(), grid.metalayer()) {}

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<Reader>(*this);
  }

  [[nodiscard]] std::int64_t group_of(const Coords& block) const override {
    return ravel(chunk_of(block), chunks_);
  }

  [[nodiscard]] RangePlan plan(std::span<const Coords> blocks) const override {
    const Coords position = chunk_of(blocks.front());
    const ChunkPtr chunk = open_chunk(position);
    RangePlan plan{
        chunk->file() ? chunk->file() : file_,
        {},
        [this, chunk](const Coords& block, const Value& file, MutableBytes out, Scratch& scratch) {
          Blosc2Coder coder(setting_);
          read(block, *chunk, file, out, coder, scratch);
        }};
    for (const Coords& block : blocks) {
      plan.ranges.push_back(ranges(*chunk, position, cell_box(block, block_shape(), shape())));
    }
    return plan;
  }

  /// A compressed block, and the library's four buffers; for two blocks with the delta filter.
  [[nodiscard]] std::int64_t reader_bytes() const override {
    const std::int64_t table_bytes = 16 * (sizes_.chunk_bytes / sizes_.block_bytes);
    return (frame_.pipeline.has_delta() ? 9 : 6) * sizes_.block_bytes + kOpenChunks * table_bytes;
  }

  /// Each read of a single file checks that file. Any change to a directory rewrites its index.
  void check_current() const override {
    if (index_stamp() != index_stamp_) fail_changed(description());
  }

  [[nodiscard]] std::string codec_name() const override { return pipeline_name(frame_.pipeline); }
  [[nodiscard]] std::int64_t stored_bytes() const override { return frame_.stored_bytes; }

 private:
  using ChunkPtr = std::shared_ptr<const Blosc2Chunk>;
  static constexpr int kOpenChunks = 4;

  class Reader final : public BlockReader {
   public:
    explicit Reader(const Blosc2Values& array) : array_(array), coder_(array.setting_) {}

    void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
      const Blosc2Chunk& chunk = open(array_.chunk_of(block));
      array_.read(block, chunk, chunk.file() ? *chunk.file() : *array_.file_, out, coder_, scratch);
    }

    void expect(const Box& blocks) override {
      expected_ = blocks;
      for (int axis = 0; axis < blocks.start.size(); ++axis) {
        expected_.start[axis] *= array_.block_shape()[axis];
        expected_.shape[axis] *= array_.block_shape()[axis];
      }
      ++hints_;
    }

   private:
    struct Open {
      Coords position;
      ChunkPtr chunk;
      /// The last hint that was passed on for it.
      std::uint64_t hint = 0;
    };

    const Blosc2Chunk& open(const Coords& position) {
      if (const auto found = std::ranges::find(open_, position, &Open::position);
          found != open_.end()) {
        open_.splice(open_.begin(), open_, found);
      } else {
        if (open_.size() == kOpenChunks) open_.pop_back();
        open_.push_front({position, array_.open_chunk(position)});
      }
      const Blosc2Chunk& chunk = *open_.front().chunk;
      if (std::exchange(open_.front().hint, hints_) != hints_) {
        for (const auto [offset, size] : array_.ranges(chunk, position, expected_)) {
          chunk.file()->expect(offset, size);
        }
      }
      return chunk;
    }

    const Blosc2Values& array_;
    Blosc2Coder coder_;
    /// The most recently used first.
    std::list<Open> open_;
    /// In elements.
    Box expected_;
    std::uint64_t hints_ = 0;
  };

  [[nodiscard]] Coords chunk_of(Coords block) const {
    for (int axis = 0; axis < block.size(); ++axis) {
      block[axis] = block[axis] * block_shape()[axis] / grid_.chunk_shape[axis];
    }
    return block;
  }

  /// The part of a box of elements that lies in a chunk, from the chunk's start.
  [[nodiscard]] Box within(const Coords& chunk, Box box) const {
    for (int axis = 0; axis < chunk.size(); ++axis) {
      const std::int64_t extent = grid_.chunk_shape[axis];
      const std::int64_t start = box.start[axis] - chunk[axis] * extent;
      box.start[axis] = std::clamp<std::int64_t>(start, 0, extent);
      box.shape[axis] =
          std::clamp<std::int64_t>(start + box.shape[axis], 0, extent) - box.start[axis];
    }
    return box;
  }

  /// Calls `visit` with the projection of a part of a chunk onto each stored block that it touches.
  template <class Visit>
  void for_each_stored(const Box& part, Visit visit) const {
    if (product(part.shape) == 0) return;
    Projection projection;
    projection.project(whole_chunk_, part, stored_blocks_);
    do {
      visit(projection);
    } while (projection.next_block());
  }

  /// Fills `out` with a part of a chunk, from one or more of Blosc2's blocks.
  void gather(const Box& part, const Blosc2Chunk& chunk, const Value& file, MutableBytes out,
              Blosc2Coder& coder, Scratch& scratch) const {
    if (block_shape() == grid_.block_shape) {
      const std::int64_t number =
          ravel(grid_shape(part.start, block_shape()), stored_blocks_.blocks);
      return chunk.read(number, file, out, coder, scratch);
    }
    const std::size_t itemsize = dtype().itemsize();
    const Scratch::Frame frame(scratch);
    const MutableBytes values = scratch.take(sizes_.block_bytes);
    const Strided to{out.data(), dense_strides(block_shape(), itemsize)};
    for_each_stored(part, [&](const Projection& stored) {
      chunk.read(stored.block(), file, values, coder, scratch);
      stored.gather(to, values.data(), itemsize);
    });
  }

  void read(const Coords& block, const Blosc2Chunk& chunk, const Value& file, MutableBytes out,
            Blosc2Coder& coder, Scratch& scratch) const {
    const Coords position = chunk_of(block);
    try {
      gather(within(position, cell_box(block, block_shape(), shape())), chunk, file, out, coder,
             scratch);
    } catch (const DataError& error) {
      fail_in(position, error);
    }
    if (grid_.type.big_endian) swap_bytes(dtype(), out, out);
    if (dtype().is_bool()) normalize_bools(out);
  }

  /// What a box of elements needs of the chunk at `position`.
  [[nodiscard]] std::vector<ByteRange> ranges(const Blosc2Chunk& chunk, const Coords& position,
                                              const Box& box) const {
    std::vector<std::int64_t> wanted;
    for_each_stored(within(position, box),
                    [&](const Projection& stored) { wanted.push_back(stored.block()); });
    return chunk.ranges(std::move(wanted));
  }

  [[noreturn]] void fail_in(const Coords& chunk, const DataError& error) const {
    fail<DataError>("{}: chunk {}: {}", description(), to_string(chunk), error.what());
  }

  [[nodiscard]] ValueStamp index_stamp() const {
    if (!frame_.is_directory) return kUnknownStamp;
    return stamp_of_value(
        location_.store->open_for(location_.child(kBlosc2IndexFile).key, {1}).get());
  }

  [[nodiscard]] ChunkPtr open_chunk(const Coords& position) const {
    try {
      const std::int64_t entry = frame_.index[ravel(position, chunks_)];
      if (const Blosc2Special special = special_of(entry); special != Blosc2Special::None) {
        return std::make_shared<Blosc2Chunk>(sizes_, special);
      }
      if (!frame_.is_directory) {
        return std::make_shared<Blosc2Chunk>(sizes_, file_, frame_.header.size() + entry);
      }
      std::unique_ptr<Value> file =
          location_.store->open(location_.child(chunk_file_name(entry)).key);
      if (!file) fail<DataError>("its file {} is absent", chunk_file_name(entry));
      return std::make_shared<Blosc2Chunk>(sizes_, kept_file(std::move(file)), 0);
    } catch (const DataError& error) {
      fail_in(position, error);
    }
  }

  Location location_;
  std::shared_ptr<const Value> file_;
  Blosc2Frame frame_;
  Blosc2Grid grid_;
  Coords chunks_;
  Blosc2Sizes sizes_;
  /// How one chunk lies in Blosc2's blocks.
  BlockGrid stored_blocks_;
  IndexMap whole_chunk_ = IndexMap::identity(grid_.chunk_shape);
  Blosc2Setting setting_;
  ValueStamp index_stamp_ = index_stamp();
};

std::unique_ptr<Value> open_unless_folder(const Location& location) {
  try {
    return kept_file(location.store->open(location.key));
  } catch (const IoError& error) {
    if (error.code() != EISDIR) throw;
    return nullptr;
  }
}

}  // namespace

std::optional<StoredNode> open_blosc2(const Location& file, const std::string& inner) {
  if (!inner.empty()) return std::nullopt;
  std::shared_ptr<const Value> value = open_unless_folder(file);
  const Location main = value ? file : file.child(kBlosc2IndexFile);
  if (!value) value = kept_file(file.store->open(main.key));
  if (!value) return std::nullopt;
  return opening_file(file.path(), [&] {
    Blosc2Frame frame = read_frame(*value);
    const Blosc2Grid grid = grid_of(frame);
    const Blosc2Labels labels = labels_of(std::exchange(frame.variable_metalayers, {}), grid);
    const Location place = frame.is_directory ? main.parent() : file;
    return make_file_array(
        std::make_shared<Blosc2Values>(place, value, std::move(frame), grid, labels.fill_value),
        labels.dims, labels.attrs);
  });
}

}  // namespace chunkwise::internal
