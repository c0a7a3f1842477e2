#include <string>
#include <utility>
#include <vector>

#include "array/codec_trial.hpp"
#include "array/layout_choice.hpp"
#include "base/fail.hpp"
#include "codec/coders/rounding.hpp"
#include "codec/coders/strings.hpp"
#include "codec/spelling.hpp"
#include "codec/zarr_codecs.hpp"

namespace chunkwise::internal {

namespace {

CodecChoice choice_for(const std::string& option, const ArrayGeometry& geometry, Place place) {
  CodecChoice choice;
  choice.verbatim = is_codec_list(option);
  try {
    choice.zarr_json = choice.verbatim
                           ? completed_codec_list(option, geometry.dtype)
                           : codec_list_for(option, geometry.dtype, place == Place::Storage);
    const bool sharded =
        choice.verbatim && sharded_block_shape(option, geometry.shape.size()).has_value();
    ChunkEncoding encoding =
        chunk_encoding(choice.zarr_json, sharded ? geometry.chunk_shape : geometry.block_shape,
                       geometry.fill_value);
    const CodecTraits& traits = encoding.traits;
    if (place == Place::Storage && traits.is_memory_only) {
      fail<DataError>("the delta filter is for memory only, as no other program reads it");
    }
    if (!traits.read_only_filter.empty()) {
      fail<DataError>("'{}' is read, but not written", traits.read_only_filter);
    }
    choice.name = codec_name_for(encoding.block_json);
    choice.codec = std::move(encoding.block_codec);
    if (place == Place::Memory && geometry.dtype == string_ && !traits.stores_text) {
      choice.codec = with_own_text(choice.codec);
    }
  } catch (const DataError& error) {
    fail<ValueError>("bad codec: {}", error.what());
  }
  return choice;
}

/// The default in memory, which depends on nothing but the type. Working it out for each result
/// would take a tenth of a small call's time.
CodecChoice usual_in_memory(const ArrayGeometry& geometry) {
  thread_local std::vector<std::pair<DType, CodecChoice>> known;
  for (const auto& [dtype, choice] : known) {
    if (dtype == geometry.dtype) return choice;
  }
  return known.emplace_back(geometry.dtype, choice_for("pack", geometry, Place::Memory)).second;
}

}  // namespace

CodecChoice choose_codec(const ArrayGeometry& geometry, const Layout& layout, Place place,
                         const BlockSampler& sample) {
  const auto rounded_choice = [&](const std::string& option) {
    CodecChoice choice = choice_for(option, geometry, place);
    choice.keep_bits = layout.keep_bits;
    if (layout.keep_bits) {
      choice.codec =
          with_rounding(choice.codec, geometry.dtype, *layout.keep_bits, {geometry.fill_value});
    }
    return choice;
  };
  if (!layout.codec.empty()) return rounded_choice(layout.codec);
  if (!layout.favor && !layout.keep_bits && place == Place::Memory && !geometry.dtype.is_text()) {
    return usual_in_memory(geometry);
  }
  if (!layout.favor) return rounded_choice(place == Place::Memory ? "pack" : "lz4");
  return rounded_choice(
      try_codecs(geometry, *layout.favor, place, sample,
                 [&](const std::string& name) { return rounded_choice(name).codec; }));
}

}  // namespace chunkwise::internal
