#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "codec/json.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

// NCZarr is Zarr v2 with netCDF's model in extra objects. netCDF 4.8.0 kept these in files of their
// own, and up to 4.9.2 in the .zarray and .zgroup. Now they are attributes, which is what we write.

inline constexpr const char* kNczarrArray = "_nczarr_array";
inline constexpr const char* kNczarrGroup = "_nczarr_group";
inline constexpr const char* kNczarrRoot = "_nczarr_superblock";

/// The object with such a name, in whichever layout; else null.
const Json* nczarr_part(const Json& document, const char* name);
bool is_nczarr(const Json& document);
bool is_nczarr_scalar(const Json& document);

/// Adds what the oldest layout keeps in other files to a v2 document. `read_file` gives the object
/// in the file of that name, if the node has one.
void read_nczarr_files(Json& document,
                       const std::function<std::optional<Json>(const char*)>& read_file);

/// Throws ValueError if the metadata is in an older layout.
void check_nczarr_editable(const Json& document);

/// One name for each axis, which is empty for an anonymous dimension; null if they are not valid.
Json nczarr_dims(const Json& document);

/// The attributes as netCDF shows them: with the values of their types, and none of its own.
Json nczarr_attrs(const Json& document);

/// Empty for other dialects.
AttrTypes nczarr_attr_types(const Json& document);

/// Gives attributes the types that they had elsewhere, as far as those hold their values.
void set_nczarr_attr_types(Json& document, const AttrTypes& types);

/// Attributes keep their type as long as they keep their value.
void set_nczarr_attrs(Json& document, Json attrs);

/// What the v2 fields are made from, with a name for each axis. Throws ValueError for what netCDF
/// cannot hold.
ArraySpec nczarr_spec(ArraySpec spec);

/// Marks a new v2 document as NCZarr. `NczarrIndex` completes it.
void make_nczarr(Json& document);

}  // namespace chunkwise::internal
