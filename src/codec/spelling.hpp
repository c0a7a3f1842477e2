#pragma once

#include <string>
#include <string_view>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

// Between the `codec` option and the JSON text of a list of Zarr v3 codec objects.

/// Whether the option gives the list itself, and not a name.
bool is_codec_list(std::string_view option);

/// The list for a name such as "zstd:9,bitshuffle". Throws ValueError, listing the known names.
std::string codec_list_for(std::string_view name, DType dtype, bool with_checksum);

/// The list with what its Blosc codecs leave to the data filled in: an absent "typesize", and a
/// "shuffle" of -1. Throws DataError for bad JSON.
std::string completed_codec_list(std::string_view list, DType dtype);

/// The shortest name for a valid list, whether or not it ends in a checksum; else the list itself.
std::string codec_name_for(std::string_view list);

}  // namespace chunkwise::internal
