#pragma once

#include <string>
#include <string_view>

namespace chunkwise::internal {

/// What the rest of the engine must know of a codec, which its row in `catalogue.cpp` declares. A
/// list of codecs has each trait that one of them has.
struct CodecTraits {
  /// Values may come back changed, and change again each time that they are encoded.
  bool is_lossy = false;
  /// It refuses NaN and infinities, also as the fill value that pads a block.
  bool needs_finite = false;
  /// No other program reads it, so it is never stored.
  bool is_memory_only = false;
  /// It writes out the text of `string_` elements, and not their handles.
  bool stores_text = false;
  /// The name of a filter that decodes but does not encode, if there is one.
  std::string read_only_filter{};
};

/// The traits of the option `codec`: a name such as "zfp:rate=8", or the JSON text of a list. An
/// option that is empty or malformed has none; making its codec tells what is wrong.
CodecTraits codec_traits(std::string_view option);

}  // namespace chunkwise::internal
