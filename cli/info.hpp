#pragma once

#include <string>

namespace cli {

/// Describes what is stored at `path`, as lines of text or as one JSON object.
/// A member of a group that cannot be read is listed with the reason. With `concat`, the path is a
/// pattern, and the joined arrays are described as they decode.
std::string describe(const std::string& path, const std::string& concat, bool as_json);

}  // namespace cli
