#pragma once

#include <string>
#include <vector>

namespace chunkwise::internal {

/// The paths that a pattern with a shell's `*`, `?` and `[...]` matches, sorted with numbers by
/// their value. Parts with no wildcard are taken as they stand, so the pattern may go on into a
/// container: "era_*.nc/u". Throws IoError if nothing matches.
std::vector<std::string> paths_matching(const std::string& pattern);

/// The dimension along which the files at `path` are joined: `concat` if that is given, "file" for
/// a pattern of TIFF files, and otherwise none.
std::string dimension_to_join(const std::string& path, const std::string& concat);

}  // namespace chunkwise::internal
