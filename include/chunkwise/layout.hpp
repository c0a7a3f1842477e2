#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "chunkwise/dtype.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

/// Extents, one for each axis.
using Shape = std::vector<std::int64_t>;

/// The most axes that an array may have.
inline constexpr int kMaxRank = 32;

/// What to optimise when the codec or the partition is chosen automatically.
enum class Favor : std::uint8_t { Speed, Balance, Size };

/// Throws ValueError unless `name` is "speed", "balance" or "size".
Favor parse_favor(std::string_view name);

/// How an array is cut up and compressed. Whatever is left out is chosen automatically.
struct Layout {
  std::optional<Shape> chunk_shape{};
  std::optional<Shape> block_shape{};
  /// A name such as "zstd:9", or the JSON text of a list of Zarr v3 codec objects.
  std::string codec{};
  std::optional<Favor> favor{};
  /// Rounds floats to this many mantissa bits first.
  std::optional<int> keep_bits{};
};

/// The least and the most bytes, before compression.
using ByteRange = std::pair<std::int64_t, std::int64_t>;

struct PartitionOptions {
  std::optional<Favor> favor{};
  std::optional<ByteRange> chunk_bytes{};
  std::optional<ByteRange> block_bytes{};
};

struct Partition {
  Shape chunk_shape;
  Shape block_shape;
};

/// Compact blocks that fit this CPU's caches, and chunks that are whole multiples of them.
Partition partition(const Shape& shape, DType dtype, const PartitionOptions& options = {});

}  // namespace chunkwise
#pragma GCC visibility pop
