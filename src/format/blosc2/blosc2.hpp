#pragma once

#include <memory>
#include <optional>
#include <string>

#include "format/location.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

std::optional<StoredNode> open_blosc2(const Location& file, const std::string& inner);
std::unique_ptr<Draft> begin_blosc2_draft(const Location& target, const DraftOptions& options);

}  // namespace chunkwise::internal
