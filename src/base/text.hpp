#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/string_table.hpp"
#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

bool is_utf8(std::string_view text);

/// The string at `element` without its padding: UTF-8, or for S<n> the bytes as they are.
std::string read_text(DType dtype, const void* element);
/// Cuts `text` to the length of `dtype`. Throws ValueError if that needs UTF-8 and it is not.
void write_text(DType dtype, std::string_view text, void* element);

/// How many characters an S<n> or U<n> holds.
constexpr std::int64_t text_length(DType dtype) {
  return static_cast<std::int64_t>(dtype.itemsize()) /
         (dtype.kind() == DType::Kind::Unicode ? 4 : 1);
}

}  // namespace chunkwise::internal
