#include "codec/zarr_codecs.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "codec/blosc.hpp"
#include "codec/checksums.hpp"
#include "codec/compressors.hpp"
#include "codec/filters.hpp"
#include "codec/json.hpp"
#include "codec/numcodecs.hpp"
#include "codec/pack/pack.hpp"
#include "codec/strings.hpp"
#include "codec/zfp.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kSharding = "sharding_indexed";
constexpr std::string_view kTranspose = "transpose";
constexpr std::size_t kMaxCodecs = 16;

/// A chain so far, and the layout of the values that its next stage gets.
struct Chain {
  Stages stages;
  BlockLayout layout;
  Scalar fill_value;
};

CodecPtr build(const Json& codecs, const Coords& shape, const Scalar& fill_value,
               bool fixed_size = false);

Coords all_axes(int rank) {
  Coords axes(rank, 0);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Coords transpose_order(const Json& config, int rank) {
  const Coords order = coords_member(config, "order", 0);
  if (!std::ranges::is_permutation(order, all_axes(rank))) {
    fail<DataError>("the transpose order {} does not permute {} axes", to_string(order), rank);
  }
  return order;
}

ShardIndex shard_index(const Json& config, const Coords& shard_shape) {
  const Coords inner = coords_member(config, "chunk_shape", 1);
  const auto divides = [](std::int64_t part, std::int64_t whole) { return whole % part == 0; };
  if (!std::ranges::equal(inner, shard_shape, divides)) {
    fail<DataError>("blocks of {} do not divide a shard of {}", to_string(inner),
                    to_string(shard_shape));
  }
  const Coords grid = grid_shape(shard_shape, inner);
  if (product(grid) > kMaxBlocksPerChunk) {
    fail<DataError>("a shard of {} blocks is past the limit of {}", product(grid),
                    kMaxBlocksPerChunk);
  }
  const std::string location = string_member(config, "index_location", "end");
  if (location != "start" && location != "end") {
    fail<DataError>("'index_location' must be \"start\" or \"end\", not \"{}\"", location);
  }
  Coords index_shape = grid;
  index_shape.push_back(2);
  const CodecPtr codec =
      build(required_member(config, "index_codecs"), index_shape, Scalar(UINT64_MAX), true);
  return {grid, codec, location == "start"};
}

void add_transpose(const Json& config, Chain& chain) {
  const Coords order = transpose_order(config, chain.layout.shape.size());
  if (order == all_axes(order.size())) return;
  chain.stages.filters.push_back(make_transpose(order));
  chain.layout.shape = permute(chain.layout.shape, order);
}

void add_delta(const Json& /*config*/, Chain& chain) {
  if (chain.layout.dtype == string_) fail<DataError>("the delta filter is not for strings");
  chain.stages.filters.push_back(make_delta());
}

void add_bytes(const Json& config, Chain& chain) {
  const std::string endian = string_member(config, "endian", "little");
  if (endian != "little" && endian != "big") {
    fail<DataError>("'endian' must be \"little\" or \"big\", not \"{}\"", endian);
  }
  if (endian == "big") chain.stages.serializer = make_big_endian();
}

void add_pack(const Json& /*config*/, Chain& chain) { chain.stages.serializer = make_pack_codec(); }

void add_vlen_utf8(const Json& /*config*/, Chain& chain) {
  if (chain.layout.dtype != string_) {
    fail<DataError>("the codec '{}' is not for {}", kVlenUtf8, chain.layout.dtype.name());
  }
  chain.stages.serializer = make_vlen_utf8();
}

void add_zfp(const Json& config, Chain& chain) {
  const auto mode = static_cast<ZfpMode>(integer_member(config, "mode", 2, 5, 4));
  const char* key = mode == ZfpMode::Rate ? "rate" : "tolerance";
  const Json* parameter = find_member(config, mode == ZfpMode::Precision ? "precision" : key);
  if (parameter != nullptr && !parameter->is_number()) {
    fail<DataError>("zfp's parameter must be a number, not {}", excerpt(*parameter));
  }
  // numcodecs writes -1 for a parameter that is not set, and zfpy is then lossless.
  const double value = parameter != nullptr ? parameter->get<double>() : -1;
  chain.stages.serializer = make_zfp(value == -1 ? ZfpMode::Reversible : mode, value, chain.layout);
}

void add_sharding(const Json& config, Chain& chain) {
  ShardIndex index = shard_index(config, chain.layout.shape);
  const Coords inner = coords_member(config, "chunk_shape", 1);
  chain.stages.serializer =
      make_shard_codec(inner, build(required_member(config, "codecs"), inner, chain.fill_value),
                       std::move(index), chain.fill_value);
}

void add_blosc(const Json& config, Chain& chain) {
  const int itemsize = integer_member(config, "typesize", 0, INT32_MAX,
                                      static_cast<int>(chain.layout.dtype.itemsize()));
  chain.stages.byte_codecs.push_back(make_blosc(
      {.compressor = string_member(config, "cname", "lz4"),
       .level = integer_member(config, "clevel", 0, 9, 5),
       .shuffle = blosc_shuffle(config, chain.layout.dtype, Shuffle::None),
       .itemsize = static_cast<std::size_t>(itemsize < 1 || itemsize > UINT8_MAX ? 1 : itemsize),
       .piece_bytes =
           static_cast<std::size_t>(integer_member(config, "blocksize", 0, INT32_MAX, 0))}));
}

void add_zstd(const Json& config, Chain& chain) {
  const int level = integer_member(config, "level", ZSTD_minCLevel(), ZSTD_maxCLevel(), 0);
  const Json* checksum = find_member(config, "checksum");
  chain.stages.byte_codecs.push_back(make_zstd(level, checksum != nullptr && *checksum == true));
}

void add_gzip(const Json& config, Chain& chain) {
  chain.stages.byte_codecs.push_back(make_gzip(integer_member(config, "level", 0, 9, 5)));
}

void add_crc32c(const Json& /*config*/, Chain& chain) {
  chain.stages.byte_codecs.push_back(make_checksum(Checksum::Crc32c));
}

enum class Kind : std::uint8_t { Filter, Serializer, OnBytes };

struct CodecInfo {
  std::string_view name;
  Kind kind;
  bool fixed_size;
  void (*add)(const Json& config, Chain& chain);
};

// clang-format off
constexpr std::array<CodecInfo, 14> kCodecs{{
    {kTranspose,        Kind::Filter,     true,  add_transpose},
    {"chunkwise.delta", Kind::Filter,     true,  add_delta},
    {"bytes",           Kind::Serializer, true,  add_bytes},
    {kVlenUtf8,         Kind::Serializer, false, add_vlen_utf8},
    {"chunkwise.pack",  Kind::Serializer, false, add_pack},
    {"numcodecs.zfpy",  Kind::Serializer, false, add_zfp},
    {kSharding,         Kind::Serializer, false, add_sharding},
    {"blosc",           Kind::OnBytes,    false, add_blosc},
    {"zstd",            Kind::OnBytes,    false, add_zstd},
    {"gzip",            Kind::OnBytes,    false, add_gzip},
    {"crc32c",          Kind::OnBytes,    true,  add_crc32c},
    {"numcodecs.blosc", Kind::OnBytes,    false, add_blosc},
    {"numcodecs.zstd",  Kind::OnBytes,    false, add_zstd},
    {"numcodecs.gzip",  Kind::OnBytes,    false, add_gzip},
}};
// clang-format on

const CodecInfo& find_codec(std::string_view name) {
  std::string known;
  for (const CodecInfo& info : kCodecs) {
    if (info.name == name) return info;
    known.append(known.empty() ? "" : ", ").append(info.name);
  }
  for (const Numcodec& codec : numcodecs()) known.append(", ").append(codec.name);
  fail<DataError>("unsupported codec '{}'; the supported ones are {}", name, known);
}

const Numcodec* find_numcodec(std::string_view name) {
  const auto found = std::ranges::find(numcodecs(), name, &Numcodec::name);
  return found != numcodecs().end() ? &*found : nullptr;
}

/// The first filter that only decodes, also inside shards, in a valid list.
std::string find_read_only_filter(const Json& codecs) {
  for (const Json& codec : codecs) {
    std::string name = extension_name(codec);
    if (name == kSharding) name = find_read_only_filter(extension_configuration(codec)["codecs"]);
    if (const Numcodec* found = find_numcodec(name); found != nullptr && found->on_values) {
      return name;
    }
  }
  return "";
}

const Json& checked_list(const Json& codecs) {
  if (!codecs.is_array() || codecs.empty() || codecs.size() > kMaxCodecs) {
    fail<DataError>("expected a list of 1 to {} codecs, found {}", kMaxCodecs, excerpt(codecs));
  }
  return codecs;
}

CodecPtr build(const Json& codecs, const Coords& shape, const Scalar& fill_value, bool fixed_size) {
  Chain chain{{}, {shape, fill_value.dtype()}, fill_value};
  if (std::cmp_greater(chain.layout.bytes(), kMaxBlockBytes)) {
    fail<DataError>("a block of {} has {} bytes, past the limit of {}", to_string(shape),
                    chain.layout.bytes(), kMaxBlockBytes);
  }
  bool serialized = false;
  for (const Json& codec : checked_list(codecs)) {
    const std::string name = extension_name(codec);
    const Json& config = extension_configuration(codec);
    const Numcodec* numcodec = find_numcodec(name);
    const CodecInfo info =
        numcodec != nullptr ? CodecInfo{name, Kind::OnBytes, false, nullptr} : find_codec(name);
    const bool on_values = numcodec != nullptr && numcodec->on_values;
    if (!on_values && serialized != (info.kind == Kind::OnBytes)) {
      fail<DataError>(
          "codec '{}' must come {} the one that turns values into bytes, such as 'bytes'", name,
          serialized ? "before or in place of" : "after");
    }
    if (fixed_size && !info.fixed_size) {
      fail<DataError>("codec '{}' cannot encode a shard index, whose size is fixed", name);
    }
    // numcodecs' filters run on the values' bytes, so nothing may come between the two.
    if (!serialized && !on_values && !chain.stages.byte_codecs.empty() &&
        (name != "bytes" || string_member(config, "endian", "little") != "little")) {
      fail<DataError>("codec {} is unsupported after a filter of numcodecs", excerpt(codec));
    }
    if (!on_values) serialized = info.kind != Kind::Filter;
    if (numcodec == nullptr) {
      info.add(config, chain);
    } else if (ByteCodecPtr step = numcodec->make(config, chain.layout.dtype)) {
      chain.stages.byte_codecs.push_back(std::move(step));
    }
  }
  if (!serialized)
    fail<DataError>("the codecs lack one that turns values into bytes, as 'bytes' does");
  return make_chain(std::move(chain.stages));
}

/// A sharding codec with only transposes before it and nothing after, so that ranges can be read.
struct Sharding {
  Coords axes;  ///< The array's axes in the order in which the shard has them.
  Coords block_shape;
};

std::optional<Sharding> find_sharding(const Json& codecs, int rank) {
  Coords axes = all_axes(rank);
  for (std::size_t position = 0; position < checked_list(codecs).size(); ++position) {
    const std::string name = extension_name(codecs[position]);
    const Json& config = extension_configuration(codecs[position]);
    if (name == kTranspose) {
      axes = permute(axes, transpose_order(config, rank));
      continue;
    }
    if (name != kSharding || position + 1 != codecs.size()) break;
    const Coords inner = coords_member(config, "chunk_shape", 1);
    if (inner.size() != rank) {
      fail<DataError>("a shard's blocks of {} do not have {} axes", to_string(inner), rank);
    }
    Coords block_shape = inner;
    for (int i = 0; i < rank; ++i) block_shape[static_cast<int>(axes[i])] = inner[i];
    return Sharding{axes, block_shape};
  }
  return std::nullopt;
}

}  // namespace

CodecPtr codec_from_json(std::string_view codecs, const Coords& shape, const Scalar& fill_value) {
  return build(parse_json(codecs), shape, fill_value);
}

ChunkEncoding chunk_encoding(std::string_view codecs, const Coords& chunk_shape,
                             const Scalar& fill_value) {
  Json list = parse_json(codecs);
  ChunkEncoding encoding{chunk_shape, nullptr, {}, std::nullopt, all_axes(chunk_shape.size())};
  const std::optional<Sharding> sharding = find_sharding(list, chunk_shape.size());
  if (sharding) {
    const Json config = extension_configuration(list.back());
    encoding.block_shape = sharding->block_shape;
    encoding.index = shard_index(config, permute(chunk_shape, sharding->axes));
    encoding.index_axes = sharding->axes;
    // Transposing a shard transposes each of its blocks.
    list.erase(list.size() - 1);
    for (const Json& codec : checked_list(required_member(config, "codecs"))) list.push_back(codec);
  }
  encoding.block_codec = build(list, encoding.block_shape, fill_value);
  encoding.block_json = dump_json(list);
  encoding.read_only_filter = find_read_only_filter(list);
  return encoding;
}

std::optional<Coords> sharded_block_shape(std::string_view codecs, int rank) {
  const std::optional<Sharding> sharding = find_sharding(parse_json(codecs), rank);
  return sharding ? std::optional(sharding->block_shape) : std::nullopt;
}

bool stores_strings(std::string_view codecs) {
  const Json list = parse_json(codecs);
  return std::any_of(list.begin(), list.end(), [](const Json& codec) {
    const std::string name = extension_name(codec);
    return name == kVlenUtf8 ||
           (name == kSharding &&
            stores_strings(dump_json(extension_configuration(codec)["codecs"])));
  });
}

std::string sharded_json(std::string_view block_codecs, const Coords& block_shape) {
  return fmt::format(
      R"([{{"name":"{}","configuration":{{"chunk_shape":{},"codecs":{},"index_codecs":)"
      R"([{{"name":"bytes","configuration":{{"endian":"little"}}}},{{"name":"crc32c"}}],)"
      R"("index_location":"end"}}}}])",
      kSharding, dump_json(block_shape.to_shape()), block_codecs);
}

}  // namespace chunkwise::internal
