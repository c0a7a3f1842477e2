#pragma once

#include "codec/json.hpp"
#include "format/attributes.hpp"
#include "format/zarr/metadata/metadata.hpp"

namespace chunkwise::internal {

// Strict JSON has no NaN, no infinities and no float32. Where attributes need those, one more
// attribute holds a note on each of them. A note counts only as long as the attribute is stored as
// it was, since other programs change attributes and leave the notes.

/// The attributes as they are to be stored, from what `without_notes` gives.
Json with_notes(Json attrs, const AttrTypes& types, Dialect dialect, bool of_array);

/// The attributes as they were given.
Json without_notes(Json stored);

/// The types that the notes among stored attributes tell.
AttrTypes noted_types(const Json& stored);

}  // namespace chunkwise::internal
