#pragma once

#include <string>

#include "chunkwise/array.hpp"

namespace cw = chunkwise;

namespace cli {

/// An element as Python spells it, from the text that `Scalar::to_string` gives.
std::string as_in_python(const std::string& text, cw::DType dtype);

/// The values in nested brackets. Of a large array only the corners are computed and shown.
std::string format_values(const cw::Array& array);

}  // namespace cli
