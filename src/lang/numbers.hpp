#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "chunkwise/catalogue.hpp"

namespace chunkwise::internal {

/// Python's result for an operator on one or two plain numbers, which is again a plain number.
/// Empty where the engine's own result is the same, and for numbers that have a type.
std::optional<Scalar> apply_to_numbers(std::string_view symbol,
                                       const std::vector<Argument>& values);

}  // namespace chunkwise::internal
