#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "format/location.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

inline constexpr std::string_view kBlosc2Signature{
    "\x9e\xa8"
    "b2frame\0",
    10};
/// The `format` that writes a directory with a file for each chunk.
inline constexpr std::string_view kBlosc2DirectoryFormat = "b2nd-directory";
/// The file of such a directory that holds all but the chunks.
inline constexpr const char* kBlosc2IndexFile = "chunks.b2frame";

/// A Blosc2 or ironArray array in a file or a directory, read-only. Empty unless `inner` is "".
std::optional<StoredNode> open_blosc2(const Location& file, const std::string& inner);

/// Takes one array.
std::unique_ptr<Draft> begin_blosc2_draft(const Location& target, const DraftOptions& options);

/// The same, for a file that is put together in `frame`, which must outlive the draft. The array
/// that the commit returns is null.
std::unique_ptr<Draft> begin_blosc2_bytes(Bytes& frame);

}  // namespace chunkwise::internal
