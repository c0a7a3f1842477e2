#pragma once

#include <string>

#include "store/store.hpp"

namespace chunkwise::internal {

/// The content of a zip file with the keys below `prefix`, uncompressed and with a fixed date.
/// They are erased from the store on the way.
Bytes move_into_zip(Store& store, const std::string& prefix);

}  // namespace chunkwise::internal
