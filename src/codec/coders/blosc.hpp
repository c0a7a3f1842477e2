#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "codec/stages.hpp"

namespace chunkwise::internal {

/// Numbered as in c-blosc.
enum class Shuffle : std::uint8_t { None, Byte, Bit };
inline constexpr std::array<std::string_view, 3> kShuffleNames = {"noshuffle", "shuffle",
                                                                  "bitshuffle"};

struct BloscOptions {
  std::string compressor = "lz4";
  int level = 5;
  Shuffle shuffle = Shuffle::Byte;
  std::size_t itemsize = 1;
  /// Blosc cuts its input into pieces of this many bytes. 0 leaves the choice open.
  std::size_t piece_bytes = 0;
};

/// The Blosc 1 container. Throws DataError for a compressor that c-blosc does not have.
ByteCodecPtr make_blosc(const BloscOptions& options);

}  // namespace chunkwise::internal
