#pragma once

#include <optional>
#include <string_view>

#include "chunkwise/functions.hpp"

namespace chunkwise::internal {

std::optional<Library> find_library(std::string_view name);

}  // namespace chunkwise::internal
