#include "codec/zarr_codecs.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "codec/bridged.hpp"
#include "codec/catalogue.hpp"
#include "codec/coders/filters.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

namespace {

using Kind = CodecInfo::Kind;

constexpr std::size_t kMaxCodecs = 16;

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

const Json& checked_list(const Json& codecs) {
  if (!codecs.is_array() || codecs.empty() || codecs.size() > kMaxCodecs) {
    fail<DataError>("expected a list of 1 to {} codecs, found {}", kMaxCodecs, excerpt(codecs));
  }
  return codecs;
}

bool is_plain_bytes(const Json& codec) {
  return extension_name(codec) == "bytes" &&
         string_member(extension_configuration(codec), "endian", "little") == "little";
}

void check_place(const Json& codec, const CodecInfo& info, bool serialized,
                 const PartialChain& chain) {
  if (info.kind == Kind::OnValues) return;
  if (serialized != (info.kind == Kind::OnBytes)) {
    fail<DataError>("codec '{}' must come {} the one that turns values into bytes, such as 'bytes'",
                    info.name, serialized ? "before or in place of" : "after");
  }
  // numcodecs' filters run on the values' bytes, so nothing may come between the two.
  if (!serialized && !chain.stages.byte_codecs.empty() && !is_plain_bytes(codec)) {
    fail<DataError>("codec {} is unsupported after a filter of numcodecs", excerpt(codec));
  }
}

CodecPtr build(const Json& codecs, const Coords& shape, const Scalar& fill_value, bool fixed_size) {
  PartialChain chain{{}, {shape, fill_value.dtype()}, fill_value};
  if (std::cmp_greater(chain.layout.bytes(), kMaxBlockBytes)) {
    fail<DataError>("a block of {} has {} bytes, past the limit of {}", to_string(shape),
                    chain.layout.bytes(), kMaxBlockBytes);
  }
  bool serialized = false;
  for (const Json& codec : checked_list(codecs)) {
    const std::string name = extension_name(codec);
    const Json& config = extension_configuration(codec);
    const CodecInfo* info = find_codec(name);
    if (info != nullptr) {
      check_place(codec, *info, serialized, chain);
      info->add(config, chain);
    }
    const Kind kind =
        info != nullptr ? info->kind : add_bridged_codec(name, config, serialized, chain);
    if (fixed_size && (info == nullptr || !info->fixed_size)) {
      fail<DataError>("codec '{}' cannot encode a shard index, whose size is fixed", name);
    }
    if (kind == Kind::Serializer || kind == Kind::OnBytes) {
      serialized = true;
      chain.has_values = is_plain_bytes(codec);
    }
  }
  if (!serialized)
    fail<DataError>("the codecs lack one that turns values into bytes, as 'bytes' does");
  return make_chain(std::move(chain.stages));
}

/// A sharding codec with nothing after it, and before it only what moves or recodes single values,
/// so that ranges can be read.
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
    if (name == kScaleOffset || name == kCastValue) continue;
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

void add_transpose(const Json& config, PartialChain& chain) {
  const Coords order = transpose_order(config, chain.layout.shape.size());
  if (order == all_axes(order.size())) return;
  chain.stages.filters.push_back(make_transpose(order));
  chain.layout.shape = permute(chain.layout.shape, order);
}

void add_sharding(const Json& config, PartialChain& chain) {
  ShardIndex index = shard_index(config, chain.layout.shape);
  const Coords inner = coords_member(config, "chunk_shape", 1);
  chain.stages.serializer =
      make_shard_codec(inner, build(required_member(config, "codecs"), inner, chain.fill_value),
                       std::move(index), chain.fill_value);
}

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
    // Filtering a shard in such a way filters each of its blocks.
    list.erase(list.size() - 1);
    for (const Json& codec : checked_list(required_member(config, "codecs"))) list.push_back(codec);
  }
  encoding.block_codec = build(list, encoding.block_shape, fill_value);
  encoding.block_json = dump_json(list);
  encoding.traits = traits_of_list(list);
  return encoding;
}

std::optional<Coords> sharded_block_shape(std::string_view codecs, int rank) {
  const std::optional<Sharding> sharding = find_sharding(parse_json(codecs), rank);
  return sharding ? std::optional(sharding->block_shape) : std::nullopt;
}

std::string sharded_json(std::string_view block_codecs, const Coords& block_shape) {
  return fmt::format(
      R"([{{"name":"{}","configuration":{{"chunk_shape":{},"codecs":{},"index_codecs":)"
      R"([{{"name":"bytes","configuration":{{"endian":"little"}}}},{{"name":"crc32c"}}],)"
      R"("index_location":"end"}}}}])",
      kSharding, dump_json(block_shape.to_shape()), block_codecs);
}

}  // namespace chunkwise::internal
