#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "chunkwise/scalar.hpp"

namespace chunkwise::internal {

struct Token {
  enum class Kind : std::uint8_t { Number, Name, Text, Symbol, End };

  Kind kind;
  /// Without its quotes, for text.
  std::string_view spelling;
  /// In bytes, from the start of the expression.
  std::size_t offset;
  Scalar number{};
};

/// The tokens of a Python expression, and then one that is End. Throws ExpressionError.
std::vector<Token> tokenize(std::string_view text);

/// Throws an ExpressionError that shows `text` with a caret at `offset`.
[[noreturn]] void fail_at(std::string_view text, std::size_t offset, const std::string& message);

}  // namespace chunkwise::internal
