#pragma once

#include "arguments.hpp"
#include "command_line.hpp"

namespace cli {

/// Saves the result of `eval` with the coordinates of its operands, and tells of any left out.
void save_result(const Request& request, const cw::Operands& operands, const cw::Array& result);

}  // namespace cli
