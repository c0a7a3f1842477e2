#pragma once

#include <memory>
#include <string>

#include "array/block_array.hpp"
#include "format/npy/header.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

[[noreturn]] void fail_npy_read_only(const std::string& path);

/// The values of a .npy file that is not mapped, such as one at a URL. Each block is one range of
/// the file.
BlockArrayPtr remote_npy_values(std::string path, std::shared_ptr<const Value> file,
                                const NpyHeader& header);

}  // namespace chunkwise::internal
