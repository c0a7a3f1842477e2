#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace chunkwise::internal {

/// The variable's value without space around it; empty if it is not set.
std::string environment_text(const char* name);
std::string_view trimmed(std::string_view text);
std::optional<std::uint64_t> whole_number(std::string_view text);

/// Encodes all but letters, digits, "-._~" and the characters in `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

/// A "%" that no two hexadecimal digits follow stays as it is.
std::string percent_decoded(std::string_view text);

}  // namespace chunkwise::internal
