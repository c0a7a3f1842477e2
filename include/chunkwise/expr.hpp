#pragma once

#include <map>
#include <string>
#include <string_view>

#include "chunkwise/array.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

using Operands = std::map<std::string, Operand, std::less<>>;

/// The lazy array of `text`, which is in NumPy's syntax and is parsed, never executed.
/// Throws ExpressionError, pointing at the column, for bad syntax and unknown names.
Array expr(std::string_view text, const Operands& operands = {});

}  // namespace chunkwise
#pragma GCC visibility pop
