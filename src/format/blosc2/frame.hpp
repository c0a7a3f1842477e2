#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "format/blosc2/chunk.hpp"

namespace chunkwise::internal {

// A frame is a header with metalayers, the chunks unless they are files of their own, an index of
// the chunks, and a trailer with variable-length metalayers. C-Blosc2's functions for frames take
// local paths and serve one thread at a time, so only its codecs are used.

using Metalayers = std::vector<std::pair<std::string, Bytes>>;

/// Null if there is none of that name.
const Bytes* find_metalayer(const Metalayers& layers, std::string_view name);

/// All of a frame but its chunks.
struct Blosc2Frame {
  static constexpr std::int64_t kMaxChunks = std::int64_t{1} << 24;
  static constexpr std::size_t kMaxNameBytes = 31;

  bool is_directory = false;
  Blosc2Pipeline pipeline{};
  std::int64_t itemsize = 0;
  std::int64_t block_bytes = 0;
  std::int64_t chunk_bytes = 0;
  /// Of the chunks.
  std::int64_t stored_bytes = 0;
  Metalayers metalayers{};
  /// Decompressed.
  Metalayers variable_metalayers{};
  /// For each chunk, its offset from the end of the header, or the number of its file, or what
  /// `special_entry` gives.
  std::vector<std::int64_t> index{};
  /// The header as it was read.
  Bytes header{};
};

std::int64_t special_entry(Blosc2Special special);
/// None for the entry of a chunk that is stored.
Blosc2Special special_of(std::int64_t entry);

/// The name of a chunk's file in a directory.
std::string chunk_file_name(std::int64_t entry);

/// Throws DataError if the frame is damaged, unsupported or past a limit.
Blosc2Frame read_frame(const Value& file);

/// What lies after the chunks, and before them. The header's size depends on the metalayers alone.
Bytes frame_ending(const Blosc2Frame& frame);
Bytes frame_header(const Blosc2Frame& frame, std::size_t ending_bytes);

}  // namespace chunkwise::internal
