#pragma once

#include <memory>
#include <string>

#include "format/blosc2/metadata.hpp"
#include "format/location.hpp"

namespace chunkwise::internal {

[[noreturn]] void fail_blosc2_read_only(const std::string& path);

/// The values of the frame that was read from `file`. `location` is that file, or its directory.
BlockArrayPtr make_blosc2_values(Location location, std::shared_ptr<const Value> file,
                                 Blosc2Frame frame, const Blosc2Grid& grid,
                                 const Scalar& fill_value);

}  // namespace chunkwise::internal
