#pragma once

#include <fmt/core.h>

#include <utility>

#include "chunkwise/error.hpp"

namespace chunkwise::internal {

/// Throws `Exception` with a formatted message.
template <class Exception, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace chunkwise::internal
