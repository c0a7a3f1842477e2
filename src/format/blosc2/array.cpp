#include <algorithm>
#include <cerrno>
#include <list>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "codec/filters.hpp"
#include "format/blosc2/blosc2.hpp"
#include "format/blosc2/metadata.hpp"

namespace chunkwise::internal {

namespace {

[[noreturn]] void fail_read_only(const std::string& path) {
  fail<ValueError>("{} is a Blosc2 array, which cannot be changed; convert it to Zarr", path);
}

std::unique_ptr<Value> open_unless_folder(const Location& location) {
  try {
    return location.store->open(location.key);
  } catch (const IoError& error) {
    if (error.code() != EISDIR) throw;
    return nullptr;
  }
}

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

class Blosc2Values final : public BlockArray {
 public:
  Blosc2Values(Location location, std::shared_ptr<const Value> file, Blosc2Frame frame,
               const Blosc2Grid& grid, const Scalar& fill_value)
      : BlockArray(regular_geometry(grid, fill_value)),
        location_(std::move(location)),
        file_(std::move(file)),
        frame_(std::move(frame)),
        grid_(grid),
        sizes_(grid.checked_sizes()),
        setting_(dtype().itemsize(), grid.metalayer()) {}

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<Reader>(*this);
  }

  /// A compressed block, and the library's four buffers; for two blocks with the delta filter.
  [[nodiscard]] std::int64_t reader_bytes() const override {
    const std::int64_t table_bytes = 16 * (sizes_.chunk_bytes / sizes_.block_bytes);
    return (frame_.pipeline.has_delta() ? 9 : 6) * sizes_.block_bytes + kOpenChunks * table_bytes;
  }

  /// A file that is replaced stays readable, but not one that is changed in place, nor a directory.
  void check_current() const override {
    if (location_.store->is_remote()) return;
    const std::shared_ptr<const Value> file =
        frame_.is_directory ? location_.store->open(location_.child(kBlosc2IndexFile).key) : file_;
    try {
      if (file && file->size() == file_->size() && have_same_frame(*file)) return;
    } catch (const DataError&) {  // NOLINT(bugprone-empty-catch): it has become shorter
    }
    fail<StaleError>("{} has changed since it was opened; open it again", description());
  }

  [[nodiscard]] std::string description() const override { return location_.path(); }
  [[nodiscard]] std::string codec_name() const override { return pipeline_name(frame_.pipeline); }
  [[nodiscard]] std::int64_t stored_bytes() const override { return frame_.stored_bytes; }

  [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& /*shape*/) const override {
    fail_read_only(description());
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& /*shape*/) const override {
    fail_read_only(description());
  }

 private:
  static constexpr int kOpenChunks = 4;

  class Reader final : public BlockReader {
   public:
    explicit Reader(const Blosc2Values& array)
        : array_(array),
          grid_(array.grid_),
          blocks_per_chunk_(grid_shape(grid_.chunk_shape, grid_.block_shape)),
          chunks_(grid_shape(grid_.shape, grid_.chunk_shape)),
          coder_(array.setting_) {}

    void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
      const Box box = cell_box(block, array_.block_shape(), grid_.shape);
      Coords chunk = box.start;
      for (int axis = 0; axis < chunk.size(); ++axis) chunk[axis] /= grid_.chunk_shape[axis];
      try {
        read_box(chunk, within(chunk, box), out, scratch);
      } catch (const DataError& error) {
        fail<DataError>("{}: chunk {}: {}", array_.description(), to_string(chunk), error.what());
      }
      if (grid_.type.big_endian) swap_bytes(array_.dtype(), out, out);
      if (array_.dtype().is_bool()) normalize_bools(out);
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
      std::int64_t number;
      Blosc2Chunk chunk;
      /// The last hint that was passed on for it.
      std::uint64_t hint = 0;
    };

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

    /// Calls `visit` with the place and the number of each stored block that a box touches.
    template <class Visit>
    void for_each_stored(const Box& part, Visit visit) const {
      if (product(part.shape) == 0) return;
      Box blocks = part;
      for (int axis = 0; axis < part.start.size(); ++axis) {
        const std::int64_t extent = grid_.block_shape[axis];
        blocks.start[axis] /= extent;
        blocks.shape[axis] =
            ceil_div(part.start[axis] + part.shape[axis], extent) - blocks.start[axis];
      }
      for (std::int64_t i = 0, count = product(blocks.shape); i < count; ++i) {
        const Coords block = position_in(blocks, i);
        visit(block, ravel(block, blocks_per_chunk_));
      }
    }

    Blosc2Chunk& open(const Coords& position) {
      const std::int64_t number = ravel(position, chunks_);
      if (const auto found = std::ranges::find(open_, number, &Open::number);
          found != open_.end()) {
        open_.splice(open_.begin(), open_, found);
      } else {
        if (open_.size() == kOpenChunks) open_.pop_back();
        open_.push_front({number, array_.open_chunk(number)});
      }
      Open& front = open_.front();
      if (std::exchange(front.hint, hints_) != hints_) {
        std::vector<std::int64_t> wanted;
        for_each_stored(within(position, expected_),
                        [&](const Coords&, std::int64_t block) { wanted.push_back(block); });
        front.chunk.expect(wanted);
      }
      return front.chunk;
    }

    void read_box(const Coords& position, const Box& part, MutableBytes out, Scratch& scratch) {
      Blosc2Chunk& chunk = open(position);
      if (array_.block_shape() == grid_.block_shape) {
        for_each_stored(part, [&](const Coords&, std::int64_t number) {
          chunk.read(number, out, coder_, scratch);
        });
        return;
      }
      const std::size_t itemsize = array_.dtype().itemsize();
      const Scratch::Frame frame(scratch);
      const MutableBytes values = scratch.take(array_.sizes_.block_bytes);
      const Strided from{values.data(), dense_strides(grid_.block_shape, itemsize)};
      const Strided to{out.data(), dense_strides(array_.block_shape(), itemsize)};
      for_each_stored(part, [&](const Coords& block, std::int64_t number) {
        chunk.read(number, values, coder_, scratch);
        Coords in_block = block;
        Coords in_part = block;
        Coords common = block;
        for (int axis = 0; axis < block.size(); ++axis) {
          const std::int64_t extent = grid_.block_shape[axis];
          const std::int64_t lead = block[axis] * extent - part.start[axis];
          in_block[axis] = std::max<std::int64_t>(-lead, 0);
          in_part[axis] = std::max<std::int64_t>(lead, 0);
          common[axis] = std::min(lead + extent, part.shape[axis]) - in_part[axis];
        }
        copy_strided(to.at(in_part), from.at(in_block), common, itemsize);
      });
    }

    const Blosc2Values& array_;
    const Blosc2Grid& grid_;
    Coords blocks_per_chunk_;
    Coords chunks_;
    Blosc2Coder coder_;
    /// The most recently used first.
    std::list<Open> open_;
    /// In elements.
    Box expected_;
    std::uint64_t hints_ = 0;
  };

  [[nodiscard]] bool have_same_frame(const Value& file) const {
    Bytes header(frame_.header.size());
    file.read(0, header);
    return header == frame_.header;
  }

  [[nodiscard]] Blosc2Chunk open_chunk(std::int64_t number) const {
    const std::int64_t entry = frame_.index[number];
    if (const Blosc2Special special = special_of(entry); special != Blosc2Special::None) {
      return {sizes_, special};
    }
    if (!frame_.is_directory) return {sizes_, file_, frame_.header.size() + entry};
    std::unique_ptr<Value> file =
        location_.store->open(location_.child(chunk_file_name(entry)).key);
    if (!file) fail<DataError>("its file {} is absent", chunk_file_name(entry));
    return {sizes_, std::move(file), 0};
  }

  Location location_;
  std::shared_ptr<const Value> file_;
  Blosc2Frame frame_;
  Blosc2Grid grid_;
  Blosc2Sizes sizes_;
  Blosc2Setting setting_;
};

class Blosc2Array final : public StoredArray {
 public:
  Blosc2Array(BlockArrayPtr values, Blosc2Labels labels)
      : values_(std::move(values)), labels_(std::move(labels)) {}

  [[nodiscard]] std::string path() const override { return values_->description(); }
  [[nodiscard]] bool writable() const override { return false; }
  [[nodiscard]] BlockArrayPtr blocks() const override { return values_; }
  [[nodiscard]] bool is_read_by(const Source& source) const override {
    return &source == values_.get();
  }
  [[nodiscard]] std::recursive_mutex& writer_lock() const override { fail_read_only(path()); }
  [[nodiscard]] std::vector<std::string> dims() const override { return labels_.dims; }
  [[nodiscard]] std::string attrs() const override { return labels_.attrs; }
  void set_dims(const std::vector<std::string>& /*dims*/) override { fail_read_only(path()); }
  void set_attrs(const std::string& /*json*/) override { fail_read_only(path()); }

 private:
  BlockArrayPtr values_;
  Blosc2Labels labels_;
};

}  // namespace

std::optional<StoredNode> open_blosc2(const Location& file, const std::string& inner) {
  if (!inner.empty()) return std::nullopt;
  std::shared_ptr<const Value> value = open_unless_folder(file);
  const Location main = value ? file : file.child(kBlosc2IndexFile);
  if (!value) value = file.store->open(main.key);
  if (!value) return std::nullopt;
  try {
    Blosc2Frame frame = read_frame(*value);
    const Blosc2Grid grid = grid_of(frame);
    Blosc2Labels labels = labels_of(std::exchange(frame.variable_metalayers, {}), grid);
    const Location place = frame.is_directory ? main.parent() : file;
    const auto values =
        std::make_shared<Blosc2Values>(place, value, std::move(frame), grid, labels.fill_value);
    return std::make_shared<Blosc2Array>(values, std::move(labels));
  } catch (const IoError&) {
    throw;
  } catch (const Error& error) {
    fail<DataError>("{}: {}", file.path(), error.what());
  }
}

}  // namespace chunkwise::internal
