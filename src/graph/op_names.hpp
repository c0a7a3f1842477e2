#pragma once

#include <string_view>

#include "base/fail.hpp"
#include "graph/node.hpp"

namespace chunkwise::internal {

// The names in serialised expressions, which never change. Empty for a value that is no enumerator.

std::string_view stored_name(Op op);
std::string_view stored_name(Fold fold);

[[noreturn]] inline void fail_unknown(std::string_view name) {
  fail<DataError>("the serialised expression has a '{}', which needs a later version of chunkwise",
                  name);
}

/// The Op or Fold whose `stored_name` this is.
template <class Enum>
Enum named(std::string_view name) {
  for (int number = 0; number <= UINT8_MAX && !name.empty(); ++number) {
    const auto value = static_cast<Enum>(number);
    if (stored_name(value) == name) return value;
  }
  fail_unknown(name);
}

}  // namespace chunkwise::internal
