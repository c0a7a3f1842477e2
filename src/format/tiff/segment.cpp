#include "format/tiff/segment.hpp"

#include <libdeflate.h>
#include <tiff.h>

#include <algorithm>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/coders/compressors.hpp"
#include "codec/coders/filters.hpp"

namespace chunkwise::internal::tiff {

namespace {

/// Undoes the differences between neighbouring pixels, each of `samples` values, in each row.
template <class T>
void add_up_rows(MutableBytes bytes, std::size_t row_length, std::size_t samples) {
  T* const end = reinterpret_cast<T*>(bytes.data() + bytes.size());
  for (T* row = reinterpret_cast<T*>(bytes.data()); row != end; row += row_length) {
    for (std::size_t sample = 0; sample < samples; ++sample) {
      T sum = 0;
#pragma GCC unroll 8
      for (std::size_t i = sample; i < row_length; i += samples) row[i] = sum += row[i];
    }
  }
}

/// The predictor for floats stores a row as the first bytes of all its values, then the second
/// bytes, and so on, from the most significant.
template <class T>
void gather_bytes(ByteView plain, MutableBytes values, std::size_t row_length) {
  T* out = reinterpret_cast<T*>(values.data());
  for (std::size_t row = 0; row < plain.size(); row += row_length * sizeof(T)) {
    for (std::size_t i = 0; i < row_length; ++i) {
      std::uint64_t value = 0;
#pragma GCC unroll 8
      for (std::size_t part = 0; part < sizeof(T); ++part) {
        value = value << 8 | static_cast<unsigned>(plain[row + part * row_length + i]);
      }
      *out++ = static_cast<T>(value);
    }
  }
}

/// Values of fewer than 16 bits lie with the highest bit first, and each row starts a new byte.
template <class T>
void unpack_bits(ByteView plain, MutableBytes values, std::size_t row_length, int bits) {
  const std::byte* next = plain.data();
  T* const end = reinterpret_cast<T*>(values.data() + values.size());
  for (T* row = reinterpret_cast<T*>(values.data()); row != end; row += row_length) {
    std::uint32_t window = 0;
    int held = 0;
    for (std::size_t i = 0; i < row_length; ++i) {
      for (; held < bits; held += 8) window = window << 8 | static_cast<unsigned>(*next++);
      held -= bits;
      row[i] = static_cast<T>(window >> held & ((1U << bits) - 1));
    }
  }
}

/// Whether the stored rows have their values in other places than the array has.
bool is_rearranged(const Encoding& encoding) {
  return encoding.bits % 8 != 0 || encoding.predictor == PREDICTOR_FLOATINGPOINT;
}

/// Unless the rows are rearranged, the two may be one buffer.
void restore_values(const Encoding& encoding, MutableBytes plain, MutableBytes values) {
  const std::size_t samples = encoding.segment[kSamples];
  const std::size_t row_length = encoding.segment[kColumns] * samples;
  if (!is_rearranged(encoding)) {
    if (encoding.is_big_endian && encoding.bits > 8) swap_bytes(encoding.dtype, plain, plain);
    if (plain.data() != values.data()) std::ranges::copy(plain, values.begin());
    if (encoding.predictor == PREDICTOR_NONE) return;
  }
  visit_itemsize(encoding.dtype.itemsize(), [&]<class T>(T) {
    if (encoding.predictor == PREDICTOR_HORIZONTAL) {
      add_up_rows<T>(values, row_length, samples);
    } else if (encoding.predictor == PREDICTOR_FLOATINGPOINT) {
      add_up_rows<std::uint8_t>(plain, row_length * sizeof(T), samples);
      gather_bytes<T>(plain, values, row_length);
    } else {
      unpack_bits<T>(plain, values, row_length, static_cast<int>(encoding.bits));
    }
  });
}

}  // namespace

void SegmentReader::read(const Value& file, ByteRange range, std::int64_t rows, MutableBytes values,
                         Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const std::int64_t most_rows =
      encoding_.is_raw() ? rows : encoding_.segment[kDepth] * encoding_.segment[kRows];
  const MutableBytes room = is_rearranged(encoding_) || rows < most_rows
                                ? scratch.take(most_rows * encoding_.row_bytes())
                                : values;
  const MutableBytes encoded = encoding_.is_raw() ? room : scratch.take(range.size);
  file.read(range.offset, encoded);
  if (encoding_.has_reversed_bits) reverse_bits(encoded);
  if (!encoding_.is_raw()) decompress(encoded, rows, room);
  restore_values(encoding_, room.first(rows * encoding_.row_bytes()), values);
}

void SegmentReader::decompress(MutableBytes encoded, std::int64_t rows, MutableBytes room) {
  const std::size_t needed = rows * encoding_.row_bytes();
  std::size_t size = needed;
  if (encoding_.compression == COMPRESSION_ZSTD) {
    size = zstd_decompress(encoded, room);
  } else if (encoding_.compression == COMPRESSION_ADOBE_DEFLATE ||
             encoding_.compression == COMPRESSION_DEFLATE) {
    size = inflate(encoded, room);
  } else {
    if (library_rows_ != rows) library_.emplace(encoding_, rows, encoded);
    library_rows_ = rows;
    library_.value().decode(encoded, room.first(needed));
  }
  if (size < needed) fail<DataError>("it holds {} bytes, and not the {} expected", size, needed);
}

/// libtiff would accept a damaged stream that overruns the segment, without its checksum.
std::size_t SegmentReader::inflate(ByteView encoded, MutableBytes room) {
  if (!inflater_) inflater_.reset(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater_) throw std::bad_alloc();
  std::size_t size = 0;
  if (libdeflate_zlib_decompress(inflater_.get(), encoded.data(), encoded.size(), room.data(),
                                 room.size(), &size) != LIBDEFLATE_SUCCESS) {
    throw DataError("its zlib stream is damaged");
  }
  return size;
}

}  // namespace chunkwise::internal::tiff
