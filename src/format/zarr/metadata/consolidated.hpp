#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codec/json.hpp"
#include "format/location.hpp"

namespace chunkwise::internal {

/// Gives a group consolidated metadata of all that is below it.
void consolidate(const Location& group);

/// Gives the document of a Zarr v3 group the consolidated metadata of `members`, which are the
/// documents of the nodes at any depth below it, by their paths.
void set_consolidated(Json& group, std::map<std::string, Json> members);

/// The reverse, for a document as `read_document` gives it, which leaves them as text. Null if it
/// has none.
Json consolidated_members(const Json& group);

/// A group's members, sorted, as it or a group above it has consolidated them. Empty if none has.
std::optional<std::vector<std::string>> consolidated_names(const Location& group);

/// Brings what groups have consolidated of this node, and of those below it, up to date.
void refresh_consolidated(const Location& node);

}  // namespace chunkwise::internal
