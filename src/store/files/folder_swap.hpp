#pragma once

#include <string>
#include <string_view>

namespace chunkwise::internal {

// NFS and Lustre cannot exchange two folders. There the old one is moved out and the new one in, so
// that the path is absent for a moment. Meanwhile both lie in a hidden folder that is named after
// the path, where anyone who misses it can find them. All paths are absolute.

/// Puts the folder `fresh` in the place of `target`. What was there ends up in the folder that held
/// `fresh`, for the caller to remove. Throws IoError.
void swap_folders(const std::string& fresh, const std::string& target);

/// If `path` is absent because it, or a folder above it, is being swapped, this waits for that. If
/// the swap was cut short, it puts the old folder back, or throws an IoError that says where it is.
void restore_if_swapped_out(const std::string& path);

/// If `entry` of a folder is the hidden folder of a swap, the entry that is being swapped. Or "".
std::string swapped_entry(std::string_view entry);

}  // namespace chunkwise::internal
