#pragma once

#include <string>
#include <string_view>

#include "chunkwise/dtype.hpp"
#include "codec/json.hpp"
#include "codec/type_string.hpp"

namespace chunkwise::internal {

/// The dtype of a .zarray. Objects are strings if their codec says so. Throws DataError.
StoredType v2_type(const Json& array);

// Between the fields "dtype", "order", "filters" and "compressor" of a Zarr v2 array, and the JSON
// text of the list of Zarr v3 codec objects that gives the same bytes.

/// Throws DataError for a malformed field.
std::string codecs_of_v2_fields(const Json& array, int rank);

/// Sets the fields for a valid list. Throws ValueError for a codec that Zarr v2 cannot express.
void set_v2_fields(Json& array, const Json& codecs, DType dtype);

}  // namespace chunkwise::internal
