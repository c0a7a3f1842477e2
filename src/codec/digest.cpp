#include "codec/digest.hpp"

#include <isa-l/crc64.h>

namespace chunkwise::internal {

std::uint64_t digest_of(ByteView bytes, std::uint64_t before) {
  return crc64_ecma_refl(before, reinterpret_cast<const unsigned char*>(bytes.data()),
                         bytes.size());
}

}  // namespace chunkwise::internal
