#pragma once

#include <string>

#include "chunkwise/verify.hpp"

namespace cli {

/// A line for each damaged chunk or member, and one with the counts.
std::string format_verification(const chunkwise::Verification& found);

}  // namespace cli
