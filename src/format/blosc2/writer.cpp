#include "format/blosc2/writer.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "codec/coders/rounding.hpp"
#include "codec/coders/zfp.hpp"
#include "codec/little_endian.hpp"
#include "codec/zarr_codecs.hpp"
#include "format/conventions/markers.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::int64_t kHeader = Blosc2Header::kSize;
constexpr std::int64_t kWord = sizeof(std::int32_t);
/// A block that is much smaller is not compressed on its own.
constexpr std::int64_t kLeastLoneBlockBytes = 256;

/// C-Blosc2 lets these override any parameters, and the chunks would then not fit their frame.
void check_environment() {
  for (const char* name : {"BLOSC_BLOCKSIZE", "BLOSC_TYPESIZE", "BLOSC_DELTA"}) {
    if (std::getenv(name) != nullptr) {
      fail<ValueError>("C-Blosc2 would write a file that cannot be read; unset {}", name);
    }
  }
}

CodecPtr rounding_for(const ArraySpec& spec) {
  if (!spec.codec.keep_bits) return nullptr;
  const ArrayGeometry& array = spec.geometry;
  return with_rounding(codec_from_json(R"(["bytes"])", array.block_shape, array.fill_value),
                       array.dtype, *spec.codec.keep_bits, {array.fill_value},
                       validity_of(spec.attrs.json, array.dtype));
}

class Blosc2Writer final : public BlockWriter {
 public:
  Blosc2Writer(const ArraySpec& spec, const Blosc2Pipeline& pipeline, Blosc2Sink sink)
      : geometry_(spec.geometry),
        grid_{{geometry_.dtype}, geometry_.shape, geometry_.chunk_shape, geometry_.block_shape},
        sizes_(grid_.checked_sizes()),
        setting_(sizes_.itemsize, grid_.metalayer()),
        rounding_(rounding_for(spec)),
        by_blocks_(!pipeline.dictionary && !pipeline.has_delta() && pipeline.level != 0 &&
                   sizes_.block_bytes >= kLeastLoneBlockBytes),
        sink_(std::move(sink)),
        frame_{
            .is_directory = sink_.chunk_files != nullptr,
            .pipeline = pipeline,
            .itemsize = sizes_.itemsize,
            .block_bytes = sizes_.block_bytes,
            .chunk_bytes = sizes_.chunk_bytes,
            .metalayers = {{"b2nd", grid_.metalayer()}},
            .variable_metalayers = metalayers_for({spec.dims, spec.attrs, geometry_.fill_value})},
        header_bytes_(frame_header(frame_, 0).size()) {
    check_pipeline_suits(pipeline, grid_.block_shape);
    frame_.index.resize(product(grid_shape(grid_.shape, grid_.chunk_shape)), kUnwritten);
  }

  [[nodiscard]] const ArrayGeometry& geometry() const override { return geometry_; }
  /// A chunk that does not compress is held twice while it is put together.
  [[nodiscard]] std::int64_t open_chunk_bytes() const override { return 2 * sizes_.chunk_bytes; }

  [[nodiscard]] std::unique_ptr<ChunkWriter> open_chunk(const Coords& chunk) override {
    return std::make_unique<Chunk>(*this, chunk);
  }

  BlockArrayPtr commit() override {
    if (std::ranges::count(frame_.index, kUnwritten) != 0)
      throw std::logic_error("the draft is not complete");
    frame_.stored_bytes = stored_bytes_;
    const Bytes ending = frame_ending(frame_);
    const Bytes header = frame_header(frame_, ending.size());
    sink_.write(0, std::array{ByteView(header)});
    sink_.write(header.size() + (frame_.is_directory ? 0 : frame_.stored_bytes),
                std::array{ByteView(ending)});
    return nullptr;
  }

 private:
  static constexpr std::int64_t kUnwritten = -1;

  class Chunk final : public ChunkWriter {
   public:
    Chunk(Blosc2Writer& writer, const Coords& position)
        : writer_(writer),
          sizes_(writer.sizes_),
          position_(position),
          blocks_{position, grid_shape(writer.grid_.chunk_shape, writer.grid_.block_shape)},
          lone_chunks_(writer.by_blocks_ ? product(blocks_.shape) : 0),
          values_(writer.by_blocks_ ? 0 : sizes_.chunk_bytes) {
      for (int axis = 0; axis < position.size(); ++axis) blocks_.start[axis] *= blocks_.shape[axis];
    }

    void put(const Coords& block, ByteView values, Scratch& scratch) override {
      const Scratch::Frame frame(scratch);
      values = writer_.prepare(block, values, scratch);
      const std::int64_t number = number_in(blocks_, block);
      if (!writer_.by_blocks_) {
        std::ranges::copy(values, values_.begin() + number * sizes_.block_bytes);
        return;
      }
      // With room for streams that stay as they are, the library never falls back to a plain copy.
      const ByteView chunk = writer_.compress(values, scratch.take(values.size() + 2 * kKiB));
      if (parse_chunk_header(chunk).special == Blosc2Special::None) {
        lone_chunks_[number].assign(chunk.begin(), chunk.end());
      }
    }

    void commit(Scratch& /*scratch*/) override {
      if (!writer_.by_blocks_) {
        const AlignedBuffer room(values_.size() + kHeader);
        const ByteView chunk = writer_.compress(values_, room.bytes());
        const bool is_zero = parse_chunk_header(chunk).special == Blosc2Special::Zeros;
        writer_.store(position_, std::span(&chunk, is_zero ? 0 : 1));
      } else if (!store_joined()) {
        store_plain();
      }
    }

   private:
    /// Makes one chunk of the lone ones. False if it would be larger than the values, which other
    /// readers do not expect.
    bool store_joined() {
      const auto first = std::ranges::find_if_not(lone_chunks_, &Bytes::empty);
      if (first == lone_chunks_.end()) {
        writer_.store(position_, {});
        return true;
      }
      const Blosc2Header header = parse_chunk_header(*first);
      if (header.is_plain) return false;
      // A stream of no length stands for zeros.
      const Bytes zeros(kWord * (header.is_split ? header.itemsize : 1));
      Bytes front(kHeader + kWord * lone_chunks_.size());
      std::vector<ByteView> parts{front};
      std::int64_t size = std::ssize(front);
      for (std::size_t i = 0; i < lone_chunks_.size(); ++i) {
        store_little(&front[kHeader + i * kWord], static_cast<std::int32_t>(size));
        const ByteView lone = lone_chunks_[i];
        parts.push_back(lone.empty() ? zeros : lone.subspan(kHeader + kWord));
        size += std::ssize(parts.back());
      }
      if (size > kHeader + sizes_.chunk_bytes) return false;
      header.write(front.data(), sizes_.chunk_bytes, size);
      writer_.store(position_, parts);
      return true;
    }

    void store_plain() {
      values_.resize(sizes_.chunk_bytes);
      Blosc2Coder decoder(writer_.setting_);
      for (std::size_t i = 0; i < lone_chunks_.size(); ++i) {
        const Bytes lone = std::move(lone_chunks_[i]);
        if (lone.empty()) continue;
        decoder.decompress(lone,
                           std::span(values_).subspan(i * sizes_.block_bytes, sizes_.block_bytes));
      }
      const AlignedBuffer room(values_.size() + kHeader);
      Blosc2Coder copier(writer_.setting_, {.level = 0}, sizes_.block_bytes);
      writer_.store(position_, std::array{copier.compress(values_, room.bytes())});
    }

    Blosc2Writer& writer_;
    const Blosc2Sizes& sizes_;
    Coords position_;
    /// All its blocks, also those beyond the array's edge.
    Box blocks_;
    /// Each block as a chunk of its own; empty for one of zeros.
    std::vector<Bytes> lone_chunks_;
    Bytes values_;
  };

  /// Rounds, and pads with zeros, which is what python-blosc2 expects to find when it resizes.
  ByteView prepare(const Coords& block, ByteView values, Scratch& scratch) const {
    const bool is_padded = overlap(block, grid_.block_shape, grid_.shape) != Overlap::Whole;
    if (rounding_ || is_padded) {
      const MutableBytes copy = scratch.take(values.size());
      if (rounding_) {
        rounding_->encode(block_layout(geometry_), values, copy, scratch);
      } else {
        std::ranges::copy(values, copy.begin());
      }
      fill_outside(copy.data(), grid_.block_shape,
                   cell_box(block, grid_.block_shape, grid_.shape).shape,
                   Scalar::zero(geometry_.dtype));
      values = copy;
    }
    if (frame_.pipeline.is_zfp() && !are_finite(geometry_.dtype, values)) {
      fail<ValueError>("ZFP cannot store NaN or infinity; use keep_bits, which can");
    }
    return values;
  }

  ByteView compress(ByteView values, MutableBytes room) {
    std::unique_lock lock(mutex_);
    if (idle_coders_.empty())
      idle_coders_.emplace_back(setting_, frame_.pipeline, sizes_.block_bytes);
    Blosc2Coder coder = std::move(idle_coders_.back());
    idle_coders_.pop_back();
    lock.unlock();
    const ByteView chunk = coder.compress(values, room);
    lock.lock();
    // A coder keeps state from one dictionary to the next.
    if (!frame_.pipeline.dictionary) idle_coders_.push_back(std::move(coder));
    return chunk;
  }

  /// A chunk with no parts holds only zeros.
  void store(const Coords& position, std::span<const ByteView> parts) {
    const std::int64_t number = ravel(position, grid_shape(grid_.shape, grid_.chunk_shape));
    std::int64_t size = 0;
    for (const ByteView part : parts) size += std::ssize(part);
    const std::int64_t offset = stored_bytes_.fetch_add(size);
    if (parts.empty()) {
      frame_.index[number] = special_entry(Blosc2Special::Zeros);
    } else if (sink_.chunk_files) {
      const std::unique_ptr<Upload> upload = sink_.chunk_files->upload(chunk_file_name(number));
      upload->append(parts);
      upload->commit();
      frame_.index[number] = number;
    } else {
      sink_.write(header_bytes_ + offset, parts);
      frame_.index[number] = offset;
    }
  }

  ArrayGeometry geometry_;
  Blosc2Grid grid_;
  Blosc2Sizes sizes_;
  Blosc2Setting setting_;
  CodecPtr rounding_;
  bool by_blocks_;
  Blosc2Sink sink_;
  Blosc2Frame frame_;
  std::uint64_t header_bytes_;
  std::atomic<std::int64_t> stored_bytes_ = 0;
  std::mutex mutex_;
  std::vector<Blosc2Coder> idle_coders_;
};

}  // namespace

std::unique_ptr<BlockWriter> make_blosc2_writer(const ArraySpec& spec,
                                                const Blosc2Pipeline& pipeline, Blosc2Sink sink) {
  check_environment();
  return std::make_unique<Blosc2Writer>(spec, pipeline, std::move(sink));
}

}  // namespace chunkwise::internal
