#pragma once

#include "arguments.hpp"
#include "command_line.hpp"

namespace cli {

/// Tells of coordinates in which the operands of `eval` differ. Throws if only their order does.
void compare_operands(const Request& request, const cw::Operands& operands,
                      const cw::Array& result);

/// The same, and saves the result with the coordinates of its operands. Tells of any left out.
void save_result(const Request& request, const cw::Operands& operands, const cw::Array& result);

}  // namespace cli
