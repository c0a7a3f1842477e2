#pragma once

#include <string>

#include "chunkwise/array.hpp"

namespace cw = chunkwise;

namespace cli {

/// As Python spells it, with the digits that tell it from its neighbours.
std::string format_number(const cw::Scalar& number);

/// The values in nested brackets. Of a large array only the corners are computed and shown.
std::string format_values(const cw::Array& array);

}  // namespace cli
