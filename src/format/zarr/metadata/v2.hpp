#pragma once

#include <string>
#include <vector>

#include "format/zarr/metadata/metadata.hpp"

namespace chunkwise::internal {

// Where Zarr v2 differs from v3. To xarray, the fill value of an array with named axes is its
// `_FillValue`, so these show it as that attribute, and never let another value become it.

/// Reads what the document says of the dtype, the chunks, the fill value and the keys into
/// `metadata`, which has the shape. Returns the JSON text of the codecs in the terms of v3.
std::string parse_v2_fields(const Json& document, ArrayMetadata& metadata);

/// A list of names, or null.
Json v2_dims(const Json& document);
Json v2_attrs(const Json& document);

/// These throw ValueError where Zarr v2 cannot express what is asked for.
void set_v2_fields_for(Json& document, const ArraySpec& spec, bool starts_empty);
void set_v2_dims(Json& document, const std::vector<std::string>& dims);
void set_v2_attrs(Json& document, Json attrs);

}  // namespace chunkwise::internal
