#include "format/blosc2/chunk.hpp"

#include <blosc2.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "base/strided.hpp"
#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::int64_t kHeader = Blosc2Header::kSize;
constexpr std::int64_t kWord = sizeof(std::int32_t);
constexpr int kExtendedFlags = BLOSC_DOSHUFFLE | BLOSC_DOBITSHUFFLE;
constexpr int kUnsplitFlag = 0x10;
/// The blocks of such a chunk lie in a file that only the library knows.
constexpr int kLazyFlag = 0x08;

[[noreturn]] void fail_damaged(std::string_view part) {
  fail<DataError>("its {} is damaged", part);
}

std::uint8_t codec_of(int format, std::uint8_t user_codec) {
  switch (format) {
    case BLOSC_BLOSCLZ_FORMAT:
      return BLOSC_BLOSCLZ;
    case BLOSC_LZ4_FORMAT:
      return BLOSC_LZ4;
    case BLOSC_ZLIB_FORMAT:
      return BLOSC_ZLIB;
    case BLOSC_ZSTD_FORMAT:
      return BLOSC_ZSTD;
    case BLOSC_BLIZZ_FORMAT:
      return BLOSC_BLIZZ;
    case BLOSC_UDCODEC_FORMAT:
      return user_codec;
    default:
      fail_damaged("header");
  }
}

}  // namespace

void Blosc2Header::write(std::byte* to, std::int64_t new_chunk_bytes,
                         std::int64_t new_stored_bytes) const {
  std::ranges::copy(bytes, to);
  store_little(to + BLOSC2_CHUNK_NBYTES, static_cast<std::int32_t>(new_chunk_bytes));
  store_little(to + BLOSC2_CHUNK_CBYTES, static_cast<std::int32_t>(new_stored_bytes));
}

Blosc2Header parse_chunk_header(ByteView chunk) {
  if (chunk.size() < kHeader) fail_damaged("header");
  const auto byte = [&](int at) { return std::to_integer<std::uint8_t>(chunk[at]); };
  const int flags = byte(BLOSC2_CHUNK_FLAGS);
  const int more_flags = byte(BLOSC2_CHUNK_BLOSC2_FLAGS);
  Blosc2Header header{
      .bytes = {},
      .itemsize = byte(BLOSC2_CHUNK_TYPESIZE),
      .chunk_bytes = load_little<std::int32_t>(&chunk[BLOSC2_CHUNK_NBYTES]),
      .block_bytes = load_little<std::int32_t>(&chunk[BLOSC2_CHUNK_BLOCKSIZE]),
      .stored_bytes = load_little<std::int32_t>(&chunk[BLOSC2_CHUNK_CBYTES]),
      .special = static_cast<Blosc2Special>((more_flags >> 4) & BLOSC2_SPECIAL_MASK),
      .is_plain = (flags & BLOSC_MEMCPYED) != 0,
      .is_split = (flags & kUnsplitFlag) == 0,
      .has_variable_blocks = (byte(BLOSC2_CHUNK_BLOSC2_FLAGS2) & BLOSC2_VL_BLOCKS) != 0,
      .pipeline = {.dictionary = (more_flags & BLOSC2_USEDICT) != 0}};
  std::ranges::copy(chunk.first(kHeader), header.bytes.begin());
  if ((flags & kExtendedFlags) != kExtendedFlags || header.chunk_bytes < 0 ||
      header.stored_bytes < kHeader || (more_flags & (kLazyFlag | BLOSC2_INSTR_CODEC)) != 0 ||
      header.special > Blosc2Special::Uninitialized) {
    fail_damaged("header");
  }
  if (header.special != Blosc2Special::None) {
    if (header.special != Blosc2Special::Value && header.stored_bytes != kHeader) {
      fail_damaged("header");
    }
  } else if (header.is_plain) {
    if (header.stored_bytes != kHeader + header.chunk_bytes) fail_damaged("header");
  } else {
    header.pipeline.codec.id = codec_of(flags >> 5, byte(BLOSC2_CHUNK_FILTER_CODES + 6));
    // Early versions left the last slot uninitialised.
    const bool is_early = byte(BLOSC2_CHUNK_VERSION) == BLOSC2_VERSION_FORMAT_ALPHA;
    for (int slot = 0; slot < Blosc2Pipeline::kFilterSlots - (is_early ? 1 : 0); ++slot) {
      header.pipeline.filters[slot] = {byte(BLOSC2_CHUNK_FILTER_CODES + slot),
                                       byte(BLOSC2_CHUNK_FILTER_META + slot)};
    }
    check_built_in(header.pipeline);
  }
  return header;
}

Bytes compress_metadata(ByteView values, std::size_t itemsize) {
  Blosc2Pipeline pipeline{.codec = {BLOSC_BLOSCLZ}, .split = Blosc2Pipeline::Split::Never};
  pipeline.filters.back().id = BLOSC_SHUFFLE;
  Bytes chunk(values.size() + kHeader);
  Blosc2Coder coder({itemsize, {}}, pipeline, 16 * kKiB);
  chunk.resize(coder.compress(values, chunk).size());
  return chunk;
}

Bytes expand_metadata(ByteView chunk, std::int64_t most_bytes) {
  const Blosc2Header header = parse_chunk_header(chunk);
  if (header.chunk_bytes > most_bytes) {
    fail<DataError>("it has {} bytes, and may have {}", header.chunk_bytes, most_bytes);
  }
  if (header.stored_bytes > std::ssize(chunk)) fail_damaged("header");
  Bytes values(header.chunk_bytes);
  if (!values.empty()) Blosc2Coder({1, {}}).decompress(chunk, values);
  return values;
}

Blosc2Chunk::Blosc2Chunk(const Blosc2Sizes& sizes, Blosc2Special special) : sizes_(sizes) {
  repeat(special);
}

Blosc2Chunk::Blosc2Chunk(const Blosc2Sizes& sizes, std::shared_ptr<const Value> file,
                         std::uint64_t offset)
    : sizes_(sizes), file_(std::move(file)), offset_(offset) {
  const std::uint64_t room = file_->size() - std::min(offset, file_->size());
  if (room < kHeader) fail<DataError>("it is cut short");
  // The header and the table behind it come in one request.
  const std::uint64_t count = sizes.chunk_bytes / sizes.block_bytes;
  Bytes front(std::min(room, kHeader + (count + 1) * kWord));
  file_->read(offset, front);
  header_ = parse_chunk_header(front);
  if (std::cmp_greater(header_.stored_bytes, room)) fail<DataError>("it is cut short");
  if (header_.chunk_bytes != sizes.chunk_bytes) {
    fail<DataError>("it holds {} bytes instead of {}", header_.chunk_bytes, sizes.chunk_bytes);
  }
  if (header_.special == Blosc2Special::Value) {
    if (header_.stored_bytes != kHeader + sizes.itemsize) fail_damaged("header");
    Bytes value(sizes.itemsize);
    file_->read(offset + kHeader, value);
    repeated_ = Scalar::from_bytes(DType::bytes(sizes.itemsize), value.data());
  } else if (header_.special != Blosc2Special::None) {
    repeat(header_.special);
  } else if (!header_.is_plain && !header_.has_variable_blocks &&
             header_.block_bytes == sizes.block_bytes) {
    read_block_table(ByteView(front).subspan(kHeader));
  }
}

void Blosc2Chunk::repeat(Blosc2Special special) {
  if (special == Blosc2Special::Zeros || special == Blosc2Special::Uninitialized) {
    repeated_ = Scalar::zero(DType::bytes(sizes_.itemsize));
  } else if (special == Blosc2Special::Nans && (sizes_.itemsize == 4 || sizes_.itemsize == 8)) {
    repeated_ = Scalar(NAN).cast(sizes_.itemsize == 4 ? float32 : float64);
  } else {
    fail_damaged("mark for a special value");
  }
}

void Blosc2Chunk::read_block_table(ByteView table) {
  const std::int64_t count = sizes_.chunk_bytes / sizes_.block_bytes;
  std::int64_t first = kHeader + count * kWord;
  if (first + kWord > header_.stored_bytes) fail_damaged("table of blocks");
  std::vector<std::int32_t> starts(count + 1);
  std::memcpy(starts.data(), table.data(), table.size());
  if (header_.pipeline.dictionary) {
    const std::int64_t size = kWord + starts.back();
    if (size <= kWord || first + size > header_.stored_bytes) fail_damaged("dictionary");
    dictionary_.resize(size);
    file_->read(offset_ + first, dictionary_);
    first += size;
  }
  // Threads wrote the blocks in any order, and each ends where the next begins.
  starts.back() = static_cast<std::int32_t>(header_.stored_bytes);
  std::vector<std::int32_t> sorted = starts;
  std::ranges::sort(sorted);
  if (sorted.front() < first || sorted.back() != starts.back() ||
      std::ranges::adjacent_find(sorted) != sorted.end()) {
    fail_damaged("table of blocks");
  }
  const std::int64_t largest = sizes_.block_bytes + header_.itemsize * kWord;
  blocks_.reserve(count);
  for (const std::int64_t start : std::span(starts).first(count)) {
    blocks_.push_back({start, std::min(*std::ranges::upper_bound(sorted, start) - start, largest)});
  }
}

Blosc2Chunk::Range Blosc2Chunk::range_of(std::int64_t block) const {
  if (header_.is_plain) return {kHeader + block * sizes_.block_bytes, sizes_.block_bytes};
  return blocks_[block];
}

std::vector<ByteRange> Blosc2Chunk::ranges(std::vector<std::int64_t> blocks) const {
  if (repeated_ || (blocks_.empty() && !header_.is_plain)) return {};
  if (header_.pipeline.has_delta() && std::ranges::count(blocks, 0) == 0) blocks.push_back(0);
  std::ranges::sort(blocks, {}, [&](std::int64_t block) { return range_of(block).start; });
  std::vector<ByteRange> runs;
  for (const std::int64_t block : blocks) {
    const auto [start, size] = range_of(block);
    if (runs.empty() || runs.back().offset + runs.back().size != offset_ + start) {
      runs.push_back({offset_ + start, 0});
    }
    runs.back().size += size;
  }
  return runs;
}

MutableBytes Blosc2Chunk::take_room(std::int64_t size, Scratch& scratch) const {
  return scratch.take(size + (header_.pipeline.is_zfp() ? sizes_.zfp_overrun : 0)).first(size);
}

/// Decodes the blocks as a chunk of their own, so that no others need to be read.
void Blosc2Chunk::decode(std::span<const std::int64_t> blocks, const Value& file, MutableBytes out,
                         Blosc2Coder& coder, Scratch& scratch) const {
  const std::int64_t table_end = kHeader + std::ssize(blocks) * kWord;
  std::int64_t size = table_end + std::ssize(dictionary_);
  std::int64_t start = size;
  for (const std::int64_t block : blocks) size += blocks_[block].size;
  const MutableBytes chunk = take_room(size, scratch);
  header_.write(chunk.data(), std::ssize(out), size);
  std::ranges::copy(dictionary_, chunk.begin() + table_end);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const Range range = blocks_[blocks[i]];
    store_little(&chunk[kHeader + i * kWord], static_cast<std::int32_t>(start));
    file.read(offset_ + range.start, chunk.subspan(start, range.size));
    start += range.size;
  }
  coder.decompress(chunk, out);
}

void Blosc2Chunk::read(std::int64_t block, const Value& file, MutableBytes out, Blosc2Coder& coder,
                       Scratch& scratch) const {
  const Scratch::Frame frame(scratch);
  if (repeated_) {
    fill_bytes(out, *repeated_);
  } else if (header_.is_plain) {
    file.read(offset_ + range_of(block).start, out);
  } else if (blocks_.empty()) {
    const std::scoped_lock lock(whole_mutex_);
    if (whole_.empty()) {
      const MutableBytes chunk = take_room(header_.stored_bytes, scratch);
      file_->read(offset_, chunk);
      header_.write(chunk.data(), header_.chunk_bytes, header_.stored_bytes);
      Bytes values(sizes_.chunk_bytes);
      coder.decompress(chunk, values);
      whole_ = std::move(values);
    }
    std::memcpy(out.data(), &whole_[block * out.size()], out.size());
  } else if (header_.pipeline.has_delta() && block != 0) {
    const MutableBytes both = scratch.take(2 * out.size());
    decode(std::array<std::int64_t, 2>{0, block}, file, both, coder, scratch);
    std::memcpy(out.data(), &both[out.size()], out.size());
  } else {
    decode({&block, 1}, file, out, coder, scratch);
  }
}

}  // namespace chunkwise::internal
