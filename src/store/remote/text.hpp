#pragma once

#include <string>
#include <string_view>

namespace chunkwise::internal {

/// The variable's value without space around it; empty if it is not set.
std::string environment_text(const char* name);
/// Encodes all but letters, digits, "-._~" and the characters in `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

}  // namespace chunkwise::internal
