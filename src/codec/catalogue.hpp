#pragma once

#include <string_view>

#include "codec/coders/blosc.hpp"
#include "codec/json.hpp"
#include "codec/stages.hpp"
#include "codec/traits.hpp"

namespace chunkwise::internal {

/// Zarr v3 names a codec of numcodecs by this and its id.
inline constexpr std::string_view kNumcodecsPrefix = "numcodecs.";
inline constexpr std::string_view kSharding = "sharding_indexed";
inline constexpr std::string_view kTranspose = "transpose";
inline constexpr std::string_view kScaleOffset = "scale_offset";
inline constexpr std::string_view kCastValue = "cast_value";

/// A chain so far, and the layout of the values that its next stage gets.
struct PartialChain {
  Stages stages;
  BlockLayout layout;
  Scalar fill_value;
  /// Whether the next stage gets the bytes of values of that layout, with nothing compressed.
  bool has_values = true;

  /// Adds a stage that takes bytes.
  void append(ByteCodecPtr codec) { stages.byte_codecs.push_back(std::move(codec)); }
};

/// All that is known of one Zarr v3 codec.
struct CodecInfo {
  enum class Kind : std::uint8_t {
    Filter,
    Serializer,
    OnBytes,
    /// A filter of numcodecs, which only decodes. Zarr v3 lists it before `bytes`, and Zarr v2
    /// anywhere.
    OnValues,
  };

  std::string_view name;
  Kind kind;
  /// Whether the size of the result follows from the layout alone, as a shard's index needs.
  bool fixed_size;
  /// Adds the codec's stage. Throws DataError for a bad configuration.
  void (*add)(const Json& config, PartialChain& chain);
  /// Sets the traits that the codec has. Null if it has none.
  void (*declare)(const Json& config, CodecTraits& traits) = nullptr;
};

/// Null if the engine has no codec of that name.
const CodecInfo* find_codec(std::string_view name);

/// Throws a DataError that lists the known codecs.
[[noreturn]] void fail_unknown_codec(std::string_view name);

/// The traits of a list of codec objects. Throws DataError if it is malformed.
CodecTraits traits_of_list(const Json& codecs);

/// Blosc's "shuffle", by name as in Zarr v3 or by number as in numcodecs. Throws DataError.
Shuffle blosc_shuffle(const Json& config, DType dtype, Shuffle fallback);

// These two also decide how a chunk is read, so they stand in `zarr_codecs.cpp`.
void add_transpose(const Json& config, PartialChain& chain);
void add_sharding(const Json& config, PartialChain& chain);

}  // namespace chunkwise::internal
