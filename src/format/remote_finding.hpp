#pragma once

#include <optional>

#include "chunkwise/error.hpp"
#include "format/location.hpp"

namespace chunkwise::internal {

/// Whether a server would not do this, which says nothing of what else it does.
bool is_refusal(const IoError& error);

/// Whether the server gives the value. A refusal counts as no.
bool is_served(const Location& file);

/// The hidden folder that holds the whole result of an overwrite of `location` which has not put it
/// in place yet. A refusal to list counts as none.
std::optional<Location> unplaced_result(const Location& location);

/// The file of a known format that the location is, or lies inside.
std::optional<Finding> inspect_remote_file(const Location& location);

/// `inspect` for a store in which a listing may be long, or not to be had.
Finding inspect_remote(const Location& location);

}  // namespace chunkwise::internal
