#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "codec/json.hpp"
#include "format/location.hpp"

namespace chunkwise::internal {

// A document is the zarr.json of an array or a group. DataErrors name its path.

inline constexpr const char* kDocumentName = "zarr.json";

bool has_document(const Location& node);

/// Empty if there is none. Checks the version, the kind of node, and that all fields are known.
std::optional<Json> read_document(const Location& node);

/// Throws IoError if there is none.
Json existing_document(const Location& node);

bool is_group(const Json& document);

/// The JSON text of an object.
std::string attrs_of(const Json& document);
void set_attrs_of(Json& document, const std::string& attrs);

Json group_document(const std::string& attrs);
void write_document(const Location& node, const Json& document);

/// Rewrites the stored document, in turns with other threads, and refreshes consolidated metadata.
void edit_document(const Location& node, const std::function<void(Json&)>& edit);

/// Brings what the groups above have consolidated of this node, and those below it, up to date.
void refresh_consolidated(const Location& node);

/// The names of the nodes directly below, sorted.
std::vector<std::string> member_names(const Location& group);

}  // namespace chunkwise::internal
