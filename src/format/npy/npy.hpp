#pragma once

#include <memory>
#include <optional>
#include <string>

#include "format/location.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// NumPy's file of one array, mapped into memory. Empty unless `inner` is "".
std::optional<StoredNode> open_npy(const Location& location, const std::string& inner);

/// Takes one array, and leaves out its dims and attributes.
std::unique_ptr<Draft> begin_npy_draft(const Location& target, const DraftOptions& options);

}  // namespace chunkwise::internal
