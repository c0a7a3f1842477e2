#pragma once

#include <zip.h>

#include <memory>
#include <string>

#include "store/file.hpp"

namespace chunkwise::internal {

using ZipHandle = std::unique_ptr<zip_t, decltype(&zip_discard)>;

/// Throws IoError if the system failed, and else DataError.
[[noreturn]] void fail_zip(zip_error_t* error, const std::string& path);

/// A handle for one thread at a time. Many can share `file`, which must outlive them.
ZipHandle read_zip(const File& file, const std::string& path);

}  // namespace chunkwise::internal
