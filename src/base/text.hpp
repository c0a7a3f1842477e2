#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// An element of `string_`. Equal strings have equal handles, and that of "" is 0. Handles mean
/// nothing in another process, so they must never reach a file or a message.
using StringHandle = std::uint64_t;

/// Keeps a copy of each distinct `text` until the process ends. Both are thread-safe.
StringHandle intern_string(std::string_view text);
/// Throws ValueError for a handle that `intern_string` did not give.
std::string_view interned_string(StringHandle handle);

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
