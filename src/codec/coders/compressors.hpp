#pragma once

#include "codec/stages.hpp"

namespace chunkwise::internal {

ByteCodecPtr make_zstd(int level, bool checksum);
ByteCodecPtr make_gzip(int level);
ByteCodecPtr make_zlib(int level);
ByteCodecPtr make_bzip2(int level);
/// numcodecs' form: the plain size, and then one LZ4 block.
ByteCodecPtr make_lz4(int acceleration);

/// Writes one zstd frame. Returns its size, or 0 if it does not fit. With a `shortest_match` of 0,
/// zstd chooses that by the level and the size.
std::size_t zstd_compress(ByteView plain, MutableBytes room, int level, bool checksum,
                          int shortest_match = 0);

/// Returns how many bytes it wrote. Throws DataError.
std::size_t zstd_decompress(ByteView encoded, MutableBytes room);

/// Writes one LZ4 block. Returns its size, or 0 if it does not fit.
std::size_t lz4_compress(ByteView plain, MutableBytes room, int acceleration);
/// Returns how many bytes it wrote, or a negative number if the block is damaged.
int lz4_decompress(ByteView encoded, MutableBytes room);

}  // namespace chunkwise::internal
