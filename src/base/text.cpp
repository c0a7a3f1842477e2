#include "base/text.hpp"

#include <utf8cpp/utf8.h>

#include <cstring>
#include <iterator>

#include "base/fail.hpp"

namespace chunkwise::internal {

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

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
      try {
        utf8::append(code, std::back_inserter(text));
      } catch (const utf8::invalid_code_point&) {
        fail<ValueError>("a string holds U+{:04X}, which is no character", std::uint32_t{code});
      }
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
  const char* next = text.begin();
  for (std::size_t at = 0; at < dtype.itemsize() && next != text.end(); at += sizeof(char32_t)) {
    const char32_t code = utf8::unchecked::next(next);
    std::memcpy(out + at, &code, sizeof(code));
  }
}

}  // namespace chunkwise::internal
