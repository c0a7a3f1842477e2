#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "chunkwise/catalogue.hpp"
#include "chunkwise/expr.hpp"

namespace chunkwise::internal {

/// Sees each operator and function of a string that gives an array, by its name in the catalogue
/// and with one argument for each parameter. Returns the array to go on with.
using CallObserver = std::function<Array(std::string_view function,
                                         std::span<const Argument> arguments, const Array& result)>;

/// `expr`, with an observer that may be empty.
Array observed_expr(std::string_view text, const chunkwise::Operands& operands,
                    const CallObserver& observer);

}  // namespace chunkwise::internal
