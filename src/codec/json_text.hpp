#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "codec/json.hpp"

namespace chunkwise::internal {

// Parts of large JSON that are passed on as text, which is much faster than parsing them.
// Only their quotes and brackets are checked.

/// A value that `dump_json` writes as `text`.
Json verbatim(std::string_view text);

/// The text of the value that lies under `keys`, which need no escapes. Empty if none is found.
std::string_view text_under(std::string_view json, std::initializer_list<std::string_view> keys);

/// The members of an object. Those of a `verbatim` one are `verbatim` too. Throws DataError.
std::map<std::string, Json> members_of(const Json& object);

}  // namespace chunkwise::internal
