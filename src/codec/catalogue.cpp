#include "codec/catalogue.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "codec/coders/checksums.hpp"
#include "codec/coders/compressors.hpp"
#include "codec/coders/filters.hpp"
#include "codec/coders/lzma.hpp"
#include "codec/coders/recoding.hpp"
#include "codec/coders/strings.hpp"
#include "codec/coders/value_filters.hpp"
#include "codec/coders/zfp.hpp"
#include "codec/pack/pack.hpp"
#include "codec/spelling.hpp"

namespace chunkwise::internal {

namespace {

void add_delta(const Json& /*config*/, PartialChain& chain) {
  if (chain.layout.dtype == string_) fail<DataError>("the delta filter is not for strings");
  chain.stages.filters.push_back(make_delta());
}

template <FilterPtr (*kMake)(const Json&, DType)>
void add_recoding(const Json& config, PartialChain& chain) {
  const FilterPtr& filter = chain.stages.filters.emplace_back(kMake(config, chain.layout.dtype));
  const BlockLayout one{{}, chain.layout.dtype};
  chain.layout = filter->encoded_layout(chain.layout);
  // It pads the blocks at the edge, and stands for the absent blocks of a shard.
  Bytes fill(chain.layout.dtype.itemsize());
  try {
    filter->encode(one, {static_cast<const std::byte*>(chain.fill_value.bytes()), one.bytes()},
                   fill);
  } catch (const ValueError& error) {
    fail<DataError>("the fill value cannot be stored: {}", error.what());
  }
  chain.fill_value = Scalar::from_bytes(chain.layout.dtype, fill.data());
}

void add_bytes(const Json& config, PartialChain& chain) {
  const std::string endian = string_member(config, "endian", "little");
  if (endian != "little" && endian != "big") {
    fail<DataError>("'endian' must be \"little\" or \"big\", not \"{}\"", endian);
  }
  if (endian == "big") chain.stages.filters.push_back(make_big_endian());
}

void add_pack(const Json& /*config*/, PartialChain& chain) {
  chain.stages.serializer = make_pack_codec();
}

void add_vlen_utf8(const Json& /*config*/, PartialChain& chain) {
  if (chain.layout.dtype != string_) {
    fail<DataError>("the codec '{}' is not for {}", kVlenUtf8, chain.layout.dtype.name());
  }
  chain.stages.serializer = make_vlen_utf8();
}

/// The mode, and its parameter.
std::pair<ZfpMode, double> zfp_setting(const Json& config) {
  const auto mode = static_cast<ZfpMode>(integer_member(config, "mode", 2, 5, 4));
  const char* key = mode == ZfpMode::Rate ? "rate" : "tolerance";
  const Json* parameter = find_member(config, mode == ZfpMode::Precision ? "precision" : key);
  if (parameter != nullptr && !parameter->is_number()) {
    fail<DataError>("zfp's parameter must be a number, not {}", excerpt(*parameter));
  }
  // numcodecs writes -1 for a parameter that is not set, and zfpy is then lossless.
  const double value = parameter != nullptr ? parameter->get<double>() : -1;
  return {value == -1 ? ZfpMode::Reversible : mode, value};
}

void add_zfp(const Json& config, PartialChain& chain) {
  const auto [mode, parameter] = zfp_setting(config);
  chain.stages.serializer = make_zfp(mode, parameter, chain.layout);
}

void add_blosc(const Json& config, PartialChain& chain) {
  const int itemsize = integer_member(config, "typesize", 0, INT32_MAX,
                                      static_cast<int>(chain.layout.dtype.itemsize()));
  chain.append(make_blosc(
      {.compressor = string_member(config, "cname", "lz4"),
       .level = integer_member(config, "clevel", 0, 9, 5),
       .shuffle = blosc_shuffle(config, chain.layout.dtype, Shuffle::None),
       .itemsize = static_cast<std::size_t>(itemsize < 1 || itemsize > UINT8_MAX ? 1 : itemsize),
       .piece_bytes =
           static_cast<std::size_t>(integer_member(config, "blocksize", 0, INT32_MAX, 0))}));
}

void add_zstd(const Json& config, PartialChain& chain) {
  const int level = integer_member(config, "level", ZSTD_minCLevel(), ZSTD_maxCLevel(), 0);
  const Json* checksum = find_member(config, "checksum");
  chain.append(make_zstd(level, checksum != nullptr && *checksum == true));
}

void add_gzip(const Json& config, PartialChain& chain) {
  chain.append(make_gzip(integer_member(config, "level", 0, 9, 5)));
}

void add_crc32c(const Json& /*config*/, PartialChain& chain) {
  chain.append(make_checksum(Checksum::Crc32c));
}

// The codecs of numcodecs that Zarr v3 has none of its own for.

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

void add_numcodecs_delta(const Json& config, PartialChain& chain) {
  Restoration how = between_types(config, chain.layout.dtype);
  if (how.plain.dtype.is_bool() || how.plain.dtype == float16) {
    fail<DataError>("the delta filter is unsupported on {}", how.plain.dtype.name());
  }
  how.accumulate = true;
  chain.append(make_restoring_filter(how));
}

void add_scale_offset(const Json& config, PartialChain& chain) {
  Restoration how = between_types(config, chain.layout.dtype);
  if (how.stored.dtype == float16) fail<DataError>("fixedscaleoffset is unsupported on float16");
  how.scaling = {number_member(config, "scale"), number_member(config, "offset")};
  chain.append(make_restoring_filter(how));
}

void add_quantize(const Json& config, PartialChain& chain) {
  chain.append(make_restoring_filter(between_types(config, chain.layout.dtype)));
}

void add_as_type(const Json& config, PartialChain& chain) {
  chain.append(make_restoring_filter(
      between_types(config, chain.layout.dtype, "decode_dtype", "encode_dtype")));
}

void add_pack_bits(const Json& /*config*/, PartialChain& chain) {
  chain.layout.dtype = uint8;
  chain.append(make_bit_unpacker());
}

/// Rounded values need no decoding.
void add_bit_round(const Json& /*config*/, PartialChain& /*chain*/) {}

void add_shuffle(const Json& config, PartialChain& chain) {
  // netCDF writes 0 for the item size.
  const int size = integer_member(config, "elementsize", 0, INT32_MAX, 4);
  chain.append(
      make_shuffle(size != 0 ? static_cast<std::size_t>(size) : chain.layout.dtype.itemsize()));
}

void add_zlib(const Json& config, PartialChain& chain) {
  constexpr int kUsualLevel = 6;
  const int level = integer_member(config, "level", -1, 9, 1);
  chain.append(make_zlib(level < 0 ? kUsualLevel : level));
}

void add_lz4(const Json& config, PartialChain& chain) {
  chain.append(make_lz4(integer_member(config, "acceleration", INT32_MIN, INT32_MAX, 1)));
}

void add_bz2(const Json& config, PartialChain& chain) {
  chain.append(make_bzip2(integer_member(config, "level", 1, 9, 1)));
}

void add_lzma(const Json& config, PartialChain& chain) { chain.append(make_lzma(config)); }

template <Checksum Sum, bool UsuallyAtStart>
void add_checksum(const Json& config, PartialChain& chain) {
  const std::string place = string_member(config, "location", UsuallyAtStart ? "start" : "end");
  if (place != "start" && place != "end") {
    fail<DataError>(R"('location' must be "start" or "end", not "{}")", place);
  }
  chain.append(make_checksum(Sum, place == "start"));
}

void declare_all(const Json& codecs, CodecTraits& traits);

void memory_only(const Json& /*config*/, CodecTraits& traits) { traits.is_memory_only = true; }

void lossy(const Json& /*config*/, CodecTraits& traits) { traits.is_lossy = true; }

void stores_text(const Json& /*config*/, CodecTraits& traits) { traits.stores_text = true; }

void zfp_traits(const Json& config, CodecTraits& traits) {
  traits.is_lossy = true;
  if (zfp_setting(config).first != ZfpMode::Reversible) traits.needs_finite = true;
}

void shard_traits(const Json& config, CodecTraits& traits) {
  declare_all(required_member(config, "codecs"), traits);
}

using enum CodecInfo::Kind;

// clang-format off
constexpr auto kCodecs = std::to_array<CodecInfo>({
    {kTranspose,                   Filter,     true,  add_transpose},
    {"chunkwise.delta",            Filter,     true,  add_delta,     memory_only},
    {kScaleOffset,                 Filter,     true,  add_recoding<make_scale_offset>, lossy},
    {kCastValue,                   Filter,     true,  add_recoding<make_cast_value>,   lossy},
    {"bytes",                      Serializer, true,  add_bytes},
    {kVlenUtf8,                    Serializer, false, add_vlen_utf8, stores_text},
    {"chunkwise.pack",             Serializer, false, add_pack},
    {"numcodecs.zfpy",             Serializer, false, add_zfp,       zfp_traits},
    {kSharding,                    Serializer, false, add_sharding,  shard_traits},
    {"blosc",                      OnBytes,    false, add_blosc},
    {"zstd",                       OnBytes,    false, add_zstd},
    {"gzip",                       OnBytes,    false, add_gzip},
    {"crc32c",                     OnBytes,    true,  add_crc32c},
    {"numcodecs.blosc",            OnBytes,    false, add_blosc},
    {"numcodecs.zstd",             OnBytes,    false, add_zstd},
    {"numcodecs.gzip",             OnBytes,    false, add_gzip},
    {"numcodecs.delta",            OnValues,   false, add_numcodecs_delta},
    {"numcodecs.fixedscaleoffset", OnValues,   false, add_scale_offset},
    {"numcodecs.quantize",         OnValues,   false, add_quantize},
    {"numcodecs.astype",           OnValues,   false, add_as_type},
    {"numcodecs.packbits",         OnValues,   false, add_pack_bits},
    {"numcodecs.bitround",         OnValues,   false, add_bit_round},
    {"bitround",                   OnValues,   false, add_bit_round},
    {"numcodecs.shuffle",          OnBytes,    false, add_shuffle},
    {"numcodecs.zlib",             OnBytes,    false, add_zlib},
    {"numcodecs.lz4",              OnBytes,    false, add_lz4},
    {"numcodecs.bz2",              OnBytes,    false, add_bz2},
    {"numcodecs.lzma",             OnBytes,    false, add_lzma},
    {"numcodecs.crc32",            OnBytes,    false, add_checksum<Checksum::Crc32, true>},
    {"numcodecs.crc32c",           OnBytes,    false, add_checksum<Checksum::Crc32c, false>},
    {"numcodecs.adler32",          OnBytes,    false, add_checksum<Checksum::Adler32, true>},
    {"numcodecs.fletcher32",       OnBytes,    false, add_checksum<Checksum::Fletcher32, false>},
});
// clang-format on

constexpr std::array kLosslessElsewhere{"numcodecs.pcodec", "numcodecs.jenkins_lookup3"};

void declare_all(const Json& codecs, CodecTraits& traits) {
  for (const Json& codec : codecs) {
    const std::string name = extension_name(codec);
    const CodecInfo* info = find_codec(name);
    if (info == nullptr) {
      // Another library's codec declares nothing.
      if (std::ranges::count(kLosslessElsewhere, name) == 0) traits.is_lossy = true;
      continue;
    }
    if (info->kind == OnValues && traits.read_only_filter.empty()) traits.read_only_filter = name;
    if (info->declare != nullptr) info->declare(extension_configuration(codec), traits);
  }
}

}  // namespace

const CodecInfo* find_codec(std::string_view name) {
  const auto* found = std::ranges::find(kCodecs, name, &CodecInfo::name);
  return found != kCodecs.end() ? found : nullptr;
}

void fail_unknown_codec(std::string_view name) {
  std::string known;
  for (const CodecInfo& info : kCodecs) known.append(known.empty() ? "" : ", ").append(info.name);
  fail<DataError>(
      "unsupported codec '{}'; the supported ones are {}, and in Python those for numbers that "
      "numcodecs or zarr-python have",
      name, known);
}

CodecTraits traits_of_list(const Json& codecs) {
  CodecTraits traits;
  declare_all(codecs, traits);
  return traits;
}

CodecTraits codec_traits(std::string_view option) {
  if (option.empty()) return {};
  try {
    if (is_codec_list(option)) return traits_of_list(parse_json(option));
    return traits_of_list(parse_json(codec_list_for(option, float32, false)));
  } catch (const Error&) {
    return {};
  }
}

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
