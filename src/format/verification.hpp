#pragma once

#include "chunkwise/verify.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// Decodes each chunk of `array`, and adds what it finds to `report`.
void verify_chunks(const StoredArray& array, Missing missing, Verification& report);

}  // namespace chunkwise::internal
