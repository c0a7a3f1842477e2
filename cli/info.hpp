#pragma once

#include <string>

namespace cli {

/// Describes what is stored at `path`, as lines of text or as one JSON object.
/// A member of a group that cannot be read is listed with the reason.
std::string describe(const std::string& path, bool as_json);

}  // namespace cli
