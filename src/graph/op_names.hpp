#pragma once

#include <string_view>

#include "graph/node.hpp"

namespace chunkwise::internal {

// The names in serialised expressions, which never change. Empty for a value that is no enumerator.

std::string_view stored_name(Op op);
std::string_view stored_name(Fold fold);

}  // namespace chunkwise::internal
