#include "base/text.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

constexpr char32_t kLastCharacter = 0x10FFFF;

bool is_character(char32_t code) { return code <= kLastCharacter && code >> 11 != 0xD800 >> 11; }

int utf8_length(char32_t code) {
  return 1 + int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
}

/// Removes the first character of `text`. Empty if that is not UTF-8.
std::optional<char32_t> take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const int ones = std::countl_one(lead);
  const int length = std::max(ones, 1);
  if (ones == 1 || length > std::ssize(text)) return {};
  char32_t code = lead & 0x7FU >> ones;
  for (int i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if (next >> 6 != 2) return {};
    code = code << 6 | (next & 0x3FU);
  }
  if (!is_character(code) || utf8_length(code) != length) return {};
  text.remove_prefix(length);
  return code;
}

void append_character(std::string& text, char32_t code) {
  if (!is_character(code)) {
    fail<ValueError>("a string holds U+{:04X}, which is no character", std::uint32_t{code});
  }
  const int length = utf8_length(code);
  const unsigned marker = length == 1 ? 0 : 0xFF00U >> length;
  text.push_back(static_cast<char>(marker | code >> 6 * (length - 1)));
  for (int i = length - 2; i >= 0; --i) {
    text.push_back(static_cast<char>(0x80 | (code >> 6 * i & 0x3F)));
  }
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text)) return false;
  }
  return true;
}

std::string read_text(DType dtype, const void* element) {
  if (dtype == string_) {
    StringHandle handle = 0;
    std::memcpy(&handle, element, sizeof(handle));
    return std::string(interned_string(handle));
  }
  std::string text;
  if (dtype.kind() == DType::Kind::Bytes) {
    text.assign(static_cast<const char*>(element), dtype.itemsize());
  } else {
    for (std::size_t at = 0; at < dtype.itemsize(); at += sizeof(char32_t)) {
      char32_t code = 0;
      std::memcpy(&code, static_cast<const char*>(element) + at, sizeof(code));
      append_character(text, code);
    }
  }
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

void write_text(DType dtype, std::string_view text, void* element) {
  auto* out = static_cast<char*>(element);
  std::memset(out, 0, dtype.itemsize());
  if (dtype.kind() == DType::Kind::Bytes) {
    text.copy(out, dtype.itemsize());
    return;
  }
  if (!is_utf8(text)) fail<ValueError>("a string for {} is not valid UTF-8", dtype.name());
  if (dtype == string_) {
    const StringHandle handle = intern_string(text);
    std::memcpy(out, &handle, sizeof(handle));
    return;
  }
  for (std::size_t at = 0; at < dtype.itemsize() && !text.empty(); at += sizeof(char32_t)) {
    const char32_t code = take_character(text).value_or(0);
    std::memcpy(out + at, &code, sizeof(code));
  }
}

}  // namespace chunkwise::internal
