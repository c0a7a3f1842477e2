#include "format/tiff/encoding.hpp"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/fail.hpp"
#include "codec/codec.hpp"

namespace chunkwise::internal::tiff {

namespace {

struct Compression {
  std::int64_t number;
  std::string_view name;
  bool is_read = false;
};

constexpr auto kCompressions = std::to_array<Compression>({
    {COMPRESSION_NONE, "none", true},
    {COMPRESSION_CCITTRLE, "ccitt-rle", true},
    {COMPRESSION_CCITTFAX3, "ccitt-t4", true},
    {COMPRESSION_CCITTFAX4, "ccitt-t6", true},
    {COMPRESSION_LZW, "lzw", true},
    {COMPRESSION_JPEG, "jpeg", true},
    {COMPRESSION_ADOBE_DEFLATE, "zlib", true},
    {COMPRESSION_DEFLATE, "zlib", true},
    {COMPRESSION_PACKBITS, "packbits", true},
    {COMPRESSION_LERC, "lerc", true},
    {COMPRESSION_LZMA, "lzma", true},
    {COMPRESSION_ZSTD, "zstd", true},
    {COMPRESSION_WEBP, "webp", true},
    {COMPRESSION_OJPEG, "old-style JPEG"},
    {COMPRESSION_PIXARLOG, "PixarLog"},
    {COMPRESSION_JBIG, "JBIG"},
    {COMPRESSION_SGILOG, "SGILog"},
    {COMPRESSION_SGILOG24, "SGILog"},
    {COMPRESSION_JP2000, "JPEG 2000"},
    {33003, "JPEG 2000"},
    {33004, "JPEG 2000"},
    {33005, "JPEG 2000"},
    {22610, "JPEG XR"},
    {34934, "JPEG XR"},
    {34933, "PNG"},
    {50002, "JPEG XL"},
    {52546, "JPEG XL"},
    {65000, "EER"},
    {65001, "EER"},
    {65002, "EER"},
});

const Compression* find_compression(std::int64_t number) {
  const auto* found = std::ranges::find(kCompressions, number, &Compression::number);
  return found != kCompressions.end() ? found : nullptr;
}

std::optional<DType> dtype_for(std::int64_t format, std::int64_t bits) {
  const auto of_size = [&](std::initializer_list<DType> types) -> std::optional<DType> {
    for (const DType dtype : types) {
      if (std::cmp_equal(8 * dtype.itemsize(), bits)) return dtype;
    }
    return std::nullopt;
  };
  if (format == SAMPLEFORMAT_INT) return of_size({int8, int16, int32, int64});
  if (format == SAMPLEFORMAT_IEEEFP) return of_size({float16, float32, float64});
  if (format == SAMPLEFORMAT_COMPLEXIEEEFP) return of_size({complex64, complex128});
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) return std::nullopt;
  if (bits == 1) return bool_;
  if (bits % 8 != 0 && bits < 16) return bits < 8 ? uint8 : uint16;
  return of_size({uint8, uint16, uint32, uint64});
}

void read_partition(const Directory& directory, Encoding& encoding) {
  const std::int64_t samples = directory.integer(TIFFTAG_SAMPLESPERPIXEL, 1);
  const bool is_planar = directory.integer(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  const Coords shape{is_planar ? samples : 1, directory.integer(TIFFTAG_IMAGEDEPTH, 1),
                     directory.integer(TIFFTAG_IMAGELENGTH, 0),
                     directory.integer(TIFFTAG_IMAGEWIDTH, 0), is_planar ? 1 : samples};
  encoding.shape = encoding.segment = shape;
  Coords& segment = encoding.segment;
  segment[kPlanes] = segment[kDepth] = 1;
  encoding.is_tiled = directory.count(TIFFTAG_TILEWIDTH) != 0;
  if (encoding.is_tiled) {
    segment[kDepth] = directory.integer(TIFFTAG_TILEDEPTH, 1);
    segment[kRows] = directory.integer(TIFFTAG_TILELENGTH, 0);
    segment[kColumns] = directory.integer(TIFFTAG_TILEWIDTH, 0);
  } else {
    segment[kRows] = std::min(directory.integer(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), shape[kRows]);
  }
  if (product(shape) == 0 || product(segment) == 0) {
    throw DataError("a page, or its strips or tiles, have no size");
  }
  check_shape(shape, complex128);
  check_shape(segment, complex128);
}

void read_codec_tags(const Directory& directory, Encoding& encoding) {
  for (const int tag :
       {TIFFTAG_GROUP3OPTIONS, TIFFTAG_GROUP4OPTIONS, TIFFTAG_JPEGTABLES, TIFFTAG_LERC_PARAMETERS,
        TIFFTAG_YCBCRSUBSAMPLING, TIFFTAG_EXTRASAMPLES, TIFFTAG_SAMPLEFORMAT}) {
    if (tag == TIFFTAG_EXTRASAMPLES && encoding.shape[kSamples] == 1) continue;
    std::vector<std::uint64_t> values = directory.integers(tag);
    if (!values.empty()) encoding.codec_tags[tag] = std::move(values);
  }
}

bool has_several_values(const Directory& directory, int tag) {
  const std::vector<std::uint64_t> values = directory.integers(tag);
  return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
}

/// Only JPEG's own library gives every pixel its colour again.
bool has_subsampled_colors(const Directory& directory, const Encoding& encoding) {
  if (directory.integer(TIFFTAG_PHOTOMETRIC, 0) != PHOTOMETRIC_YCBCR) return false;
  if (encoding.compression == COMPRESSION_JPEG && encoding.shape[kPlanes] == 1) return false;
  return directory.integers(TIFFTAG_YCBCRSUBSAMPLING) != std::vector<std::uint64_t>{1, 1};
}

bool has_known_predictor(const Encoding& encoding) {
  if (encoding.predictor == PREDICTOR_FLOATINGPOINT) return encoding.dtype.is_float();
  return encoding.predictor == PREDICTOR_NONE ||
         (encoding.predictor == PREDICTOR_HORIZONTAL && encoding.bits % 8 == 0 &&
          !encoding.dtype.is_complex());
}

/// What the page has that is not supported. Empty if there is nothing.
std::string unsupported_part(const Directory& directory, const Encoding& encoding) {
  const Compression* known = find_compression(encoding.compression);
  if (known == nullptr) return fmt::format("the TIFF compression {}", encoding.compression);
  if (!known->is_read || TIFFIsCODECConfigured(static_cast<std::uint16_t>(known->number)) == 0) {
    return fmt::format("the TIFF compression {} ({})", known->name, known->number);
  }
  if (has_several_values(directory, TIFFTAG_BITSPERSAMPLE) ||
      has_several_values(directory, TIFFTAG_SAMPLEFORMAT)) {
    return "a pixel with samples of different types";
  }
  if (has_subsampled_colors(directory, encoding)) return "subsampled YCbCr outside JPEG";
  if (!has_known_predictor(encoding)) {
    return fmt::format("the TIFF predictor {} for {} of {} bits", encoding.predictor,
                       encoding.dtype.name(), encoding.bits);
  }
  // Programs disagree on whether the bytes are swapped before LERC.
  if (encoding.compression == COMPRESSION_LERC && encoding.is_big_endian && encoding.bits > 8) {
    return "LERC in a big-endian file";
  }
  Coords least = encoding.segment;
  if (encoding.is_raw() && !encoding.is_tiled) least[kRows] = 1;
  if (byte_size(least, encoding.dtype) > kMaxBlockBytes) {
    return fmt::format("a strip or tile of more than {} bytes", kMaxBlockBytes);
  }
  return "";
}

}  // namespace

bool Encoding::is_raw() const { return compression == COMPRESSION_NONE; }

Box Encoding::segment_box(const Coords& position) const {
  Box box = cell_box(position, segment, shape);
  if (is_tiled) box.shape = segment;
  return box;
}

Encoding encoding_of(const Directory& directory, bool is_big_endian) {
  Encoding encoding;
  read_partition(directory, encoding);
  encoding.is_big_endian = is_big_endian;
  encoding.bits = directory.integer(TIFFTAG_BITSPERSAMPLE, 1);
  encoding.compression = directory.integer(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  // Some programs leave the tag in place when they store a page without compression.
  encoding.predictor =
      encoding.is_raw() ? PREDICTOR_NONE : directory.integer(TIFFTAG_PREDICTOR, PREDICTOR_NONE);
  encoding.has_reversed_bits = encoding.compression != COMPRESSION_JPEG &&
                               directory.integer(TIFFTAG_FILLORDER, 0) == FILLORDER_LSB2MSB;
  if (!encoding.is_raw()) read_codec_tags(directory, encoding);
  if (encoding.shape[kSamples] == 3 && encoding.compression == COMPRESSION_JPEG &&
      directory.integer(TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR) {
    encoding.codec_tags[TIFFTAG_PHOTOMETRIC] = {PHOTOMETRIC_YCBCR};
  }

  const std::int64_t format = directory.integer(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  const std::optional<DType> dtype = dtype_for(format, encoding.bits);
  encoding.dtype = dtype.value_or(uint8);
  const std::string part =
      dtype ? unsupported_part(directory, encoding)
            : fmt::format("the TIFF sample format {} of {} bits", format, encoding.bits);
  if (!part.empty()) encoding.objection = part + " is not supported";
  return encoding;
}

std::string compression_name(std::int64_t compression) {
  const Compression* known = find_compression(compression);
  return known != nullptr ? std::string(known->name) : std::to_string(compression);
}

}  // namespace chunkwise::internal::tiff
