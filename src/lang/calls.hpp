#pragma once

#include <string_view>

#include "lang/arguments.hpp"

namespace chunkwise::internal {

// The built-in functions that an expression string can call.

bool is_function(std::string_view name);
Array call_function(CallArguments arguments);

}  // namespace chunkwise::internal
