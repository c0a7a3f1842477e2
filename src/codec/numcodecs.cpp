#include "codec/numcodecs.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "codec/checksums.hpp"
#include "codec/compressors.hpp"
#include "codec/filters.hpp"
#include "codec/value_filters.hpp"

namespace chunkwise::internal {

namespace {

/// Filters see a time as its count.
StoredType filtered_type(const std::string& text) {
  StoredType type = parse_type_string(text);
  if (type.dtype.is_time()) type.dtype = int64;
  if (!type.dtype.is_real()) fail<DataError>("this filter is unsupported on {}", text);
  return type;
}

Restoration between_types(const Json& config, DType& dtype, const char* plain_key = "dtype",
                          const char* stored_key = "astype") {
  const std::string plain = string_member(config, plain_key, dtype.name());
  const std::string stored = string_member(config, stored_key, plain);
  const DType from = parse_type_string(stored).dtype;
  const DType to = parse_type_string(plain).dtype;
  if (from.is_time() && to.is_time() && from != to) {
    fail<DataError>("a filter from {} to {} is unsupported", from.name(), to.name());
  }
  const Restoration how{filtered_type(stored), filtered_type(plain)};
  dtype = how.stored.dtype;
  return how;
}

double number_member(const Json& config, const char* key) {
  const Json& value = required_member(config, key);
  if (!value.is_number()) fail<DataError>("'{}' must be a number, not {}", key, excerpt(value));
  return value.get<double>();
}

ByteCodecPtr delta(const Json& config, DType& dtype) {
  Restoration how = between_types(config, dtype);
  if (how.plain.dtype.is_bool() || how.plain.dtype == float16) {
    fail<DataError>("the delta filter is unsupported on {}", how.plain.dtype.name());
  }
  how.accumulate = true;
  return make_restoring_filter(how);
}

ByteCodecPtr fixed_scale_offset(const Json& config, DType& dtype) {
  Restoration how = between_types(config, dtype);
  if (how.stored.dtype == float16) fail<DataError>("fixedscaleoffset is unsupported on float16");
  how.scaling = {number_member(config, "scale"), number_member(config, "offset")};
  return make_restoring_filter(how);
}

ByteCodecPtr quantize(const Json& config, DType& dtype) {
  return make_restoring_filter(between_types(config, dtype));
}

ByteCodecPtr as_type(const Json& config, DType& dtype) {
  return make_restoring_filter(between_types(config, dtype, "decode_dtype", "encode_dtype"));
}

ByteCodecPtr pack_bits(const Json& /*config*/, DType& dtype) {
  dtype = uint8;
  return make_bit_unpacker();
}

ByteCodecPtr bit_round(const Json& /*config*/, DType& /*dtype*/) { return nullptr; }

ByteCodecPtr shuffle(const Json& config, DType& dtype) {
  // netCDF writes 0 for the item size.
  const int size = integer_member(config, "elementsize", 0, INT32_MAX, 4);
  return make_shuffle(size != 0 ? static_cast<std::size_t>(size) : dtype.itemsize());
}

ByteCodecPtr zlib(const Json& config, DType& /*dtype*/) {
  constexpr int kUsualLevel = 6;
  const int level = integer_member(config, "level", -1, 9, 1);
  return make_zlib(level < 0 ? kUsualLevel : level);
}

ByteCodecPtr lz4(const Json& config, DType& /*dtype*/) {
  return make_lz4(integer_member(config, "acceleration", INT32_MIN, INT32_MAX, 1));
}

ByteCodecPtr bz2(const Json& config, DType& /*dtype*/) {
  return make_bzip2(integer_member(config, "level", 1, 9, 1));
}

template <Checksum Kind, bool UsuallyAtStart>
ByteCodecPtr checksum(const Json& config, DType& /*dtype*/) {
  const std::string place = string_member(config, "location", UsuallyAtStart ? "start" : "end");
  if (place != "start" && place != "end") {
    fail<DataError>(R"('location' must be "start" or "end", not "{}")", place);
  }
  return make_checksum(Kind, place == "start");
}

// clang-format off
constexpr std::array<Numcodec, 15> kNumcodecs{{
    {"numcodecs.delta",            true,  delta},
    {"numcodecs.fixedscaleoffset", true,  fixed_scale_offset},
    {"numcodecs.quantize",         true,  quantize},
    {"numcodecs.astype",           true,  as_type},
    {"numcodecs.packbits",         true,  pack_bits},
    {"numcodecs.bitround",         true,  bit_round},
    {"bitround",                   true,  bit_round},
    {"numcodecs.shuffle",          false, shuffle},
    {"numcodecs.zlib",             false, zlib},
    {"numcodecs.lz4",              false, lz4},
    {"numcodecs.bz2",              false, bz2},
    {"numcodecs.crc32",            false, checksum<Checksum::Crc32, true>},
    {"numcodecs.crc32c",           false, checksum<Checksum::Crc32c, false>},
    {"numcodecs.adler32",          false, checksum<Checksum::Adler32, true>},
    {"numcodecs.fletcher32",       false, checksum<Checksum::Fletcher32, false>},
}};
// clang-format on

}  // namespace

std::span<const Numcodec> numcodecs() { return kNumcodecs; }

Shuffle blosc_shuffle(const Json& config, DType dtype, Shuffle fallback) {
  const Json* value = find_member(config, "shuffle");
  if (value == nullptr) return fallback;
  if (!value->is_string()) {
    const int number = integer_member(config, "shuffle", -1, 2, 0);
    if (number >= 0) return static_cast<Shuffle>(number);
    return dtype.itemsize() == 1 ? Shuffle::Bit : Shuffle::Byte;
  }
  const auto* found = std::ranges::find(kShuffleNames, value->get<std::string>());
  if (found == kShuffleNames.end()) {
    fail<DataError>("'shuffle' must be noshuffle, shuffle or bitshuffle, not {}", excerpt(*value));
  }
  return static_cast<Shuffle>(found - kShuffleNames.begin());
}

}  // namespace chunkwise::internal
