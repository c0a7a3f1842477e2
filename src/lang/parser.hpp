#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lang/tokens.hpp"

namespace chunkwise::internal {

/// One step of an expression in postfix order. It takes `count` values off a stack and puts one on.
struct Phrase {
  enum class Kind : std::uint8_t {
    Literal,    ///< The token: a number, a text or `...`.
    Name,       ///< The token.
    Absent,     ///< A part of a slice that is left out.
    Operator,   ///< The token, on one or two values.
    Attribute,  ///< The token, of one value.
    Call,       ///< Of what is called, and its arguments; the last ones are named by `keywords`.
    Subscript,  ///< Of an array and its key.
    Slice,
    Tuple,
    List,
  };

  Kind kind;
  Token token;
  std::size_t count = 0;
  std::vector<Token> keywords{};
};

/// Parses an expression in Python's syntax. The phrases point into `text`. Throws ExpressionError.
std::vector<Phrase> parse_expression(std::string_view text);

}  // namespace chunkwise::internal
