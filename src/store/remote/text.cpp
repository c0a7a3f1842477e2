#include "store/remote/text.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "base/parsing.hpp"

namespace chunkwise::internal {

std::string environment_text(const char* name) {
  const char* value = std::getenv(name);
  return std::string(trimmed(value != nullptr ? value : ""));
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
  std::string encoded;
  for (const char letter : text) {
    if (kPlain.find(letter) != std::string_view::npos ||
        kept.find(letter) != std::string_view::npos) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<std::uint8_t>(letter));
    }
  }
  return encoded;
}

}  // namespace chunkwise::internal
