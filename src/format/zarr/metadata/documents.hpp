#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "codec/json.hpp"
#include "format/location.hpp"

namespace chunkwise::internal {

// A document is all the metadata of an array or a group. In Zarr v3 it is the zarr.json. In v2 it
// is the .zarray or .zgroup, with v3's fields "node_type" and, for the .zattrs, "attributes".
// DataErrors name its path.

inline constexpr const char* kDocumentName = "zarr.json";
inline constexpr const char* kV2ArrayName = ".zarray";
inline constexpr const char* kV2GroupName = ".zgroup";
inline constexpr const char* kV2AttrsName = ".zattrs";
inline constexpr const char* kV2ConsolidatedName = ".zmetadata";
inline constexpr const char* kConsolidatedField = "consolidated_metadata";

/// The object in the node's file of that name. Empty if there is no such file.
std::optional<Json> read_json_file(const Location& node, const char* name);
void write_json_file(const Location& node, const char* name, const Json& object);

bool has_document(const Location& node);

/// Empty if there is none, and that of v3 if there are both. Checks the version, the kind of node,
/// and in v3 that all fields are known.
std::optional<Json> read_document(const Location& node);

/// Throws IoError if there is none.
Json existing_document(const Location& node);

bool is_group(const Json& document);
bool is_v2(const Json& document);

/// The file that holds all but the attributes of v2.
const char* main_file_of(const Json& document);

/// What `write_document` puts into that file.
std::string main_file_text(const Json& document);

void write_document(const Location& node, const Json& document);

/// Has `change` read and write the node's metadata files at the location that it is given, in turns
/// with other threads and processes. It may be called again, and must not call this function.
void revise_document(const Location& node, const std::function<void(const Location&)>& change);

/// Rewrites the stored document in that way, and refreshes consolidated metadata and the record
/// of the save. `has_all_new_chunks` says that an array which grows has had those written.
void edit_document(const Location& node, const std::function<void(Json&)>& edit,
                   bool has_all_new_chunks = false);

/// The names of the nodes directly below, sorted.
std::vector<std::string> member_names(const Location& group);

}  // namespace chunkwise::internal
