#pragma once

#include "format/location.hpp"

namespace chunkwise::internal {

/// Old Zarr v2 arrays with a folder for each axis do not say so, and a web server cannot be asked
/// which keys it has. Returns the array's place in a read-only store that looks for a chunk such as
/// "1.2" also at "1/2", until it has found one in either form.
Location with_either_separator(const Location& array);

}  // namespace chunkwise::internal
