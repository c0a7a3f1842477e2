#pragma once

#include <string>
#include <vector>

namespace chunkwise::internal {

/// The paths that a pattern with a shell's `*`, `?` and `[...]` matches, sorted with numbers by
/// their value. Parts with no wildcard are taken as they stand, so the pattern may go on into a
/// container: "era_*.nc/u". Throws IoError if nothing matches.
std::vector<std::string> paths_matching(const std::string& pattern);

}  // namespace chunkwise::internal
