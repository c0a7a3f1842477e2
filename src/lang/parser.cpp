#include "lang/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace chunkwise::internal {

namespace {

/// Python's own limit. The parser's recursion is bounded by it.
constexpr int kMaxNesting = 200;

constexpr int kComparison = 1;
constexpr int kUnary = 8;
constexpr int kPower = 9;

/// How tightly a binary operator binds; 0 for any other token.
int precedence(const Token& token) {
  constexpr std::array<std::pair<std::string_view, int>, 19> kOperators{{{"<", 1},
                                                                         {"<=", 1},
                                                                         {">", 1},
                                                                         {">=", 1},
                                                                         {"==", 1},
                                                                         {"!=", 1},
                                                                         {"|", 2},
                                                                         {"^", 3},
                                                                         {"&", 4},
                                                                         {"<<", 5},
                                                                         {">>", 5},
                                                                         {"+", 6},
                                                                         {"-", 6},
                                                                         {"*", 7},
                                                                         {"/", 7},
                                                                         {"//", 7},
                                                                         {"%", 7},
                                                                         {"@", 7},
                                                                         {"**", kPower}}};
  for (const auto& [symbol, level] : kOperators) {
    if (token.kind == Token::Kind::Symbol && token.spelling == symbol) return level;
  }
  return 0;
}

// NOLINTBEGIN(misc-no-recursion)
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), tokens_(tokenize(text)) {}

  std::vector<Phrase> parse() {
    expression();
    if (next().kind != Token::Kind::End) unexpected("an operator");
    return std::move(phrases_);
  }

 private:
  [[nodiscard]] const Token& next() const { return tokens_[place_]; }
  const Token& take() { return tokens_[place_++]; }

  [[nodiscard]] bool sees(std::string_view symbol, std::size_t ahead = 0) const {
    const Token& token = tokens_[std::min(place_ + ahead, tokens_.size() - 1)];
    return token.kind == Token::Kind::Symbol && token.spelling == symbol;
  }

  bool accept(std::string_view symbol) {
    const bool seen = sees(symbol);
    if (seen) ++place_;
    return seen;
  }

  void refuse_keywords() const {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kInstead{
        {{"and", "&"}, {"or", "|"}, {"not", "~"}, {"if", "where(condition, x, y)"}}};
    for (const auto& [keyword, instead] : kInstead) {
      if (next().kind == Token::Kind::Name && next().spelling == keyword) {
        fail_at(text_, next().offset,
                fmt::format("'{}' does not work on arrays; use {}", keyword, instead));
      }
    }
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    refuse_keywords();
    fail_at(text_, next().offset,
            next().kind == Token::Kind::End
                ? fmt::format("expected {}, but the expression ends", wanted)
                : fmt::format("expected {}, not '{}'", wanted, next().spelling));
  }

  void expression(int weakest = kComparison) {
    if (++nesting_ > kMaxNesting) {
      fail_at(text_, next().offset, fmt::format("more than {} levels of nesting", kMaxNesting));
    }
    if (sees("-") || sees("+") || sees("~")) {
      const Token& sign = take();
      expression(kUnary);
      phrases_.push_back({Phrase::Kind::Operator, sign, 1});
    } else {
      atom();
      trailers();
    }
    for (bool compared = false; precedence(next()) >= weakest;) {
      const int level = precedence(next());
      if (level == kComparison && std::exchange(compared, true)) {
        fail_at(text_, next().offset,
                "comparisons of arrays do not chain; write (a < b) & (b < c)");
      }
      const Token& symbol = take();
      expression(level == kPower ? kUnary : level + 1);
      phrases_.push_back({Phrase::Kind::Operator, symbol, 2});
    }
    --nesting_;
  }

  /// Items up to `close`, between commas. Returns their count, and whether there was a comma.
  template <class Item>
  std::pair<std::size_t, bool> items(std::string_view close, Item item) {
    std::size_t count = 0;
    bool has_comma = false;
    while (!accept(close)) {
      item();
      ++count;
      if (accept(",")) {
        has_comma = true;
      } else if (!sees(close)) {
        unexpected(fmt::format("',' or '{}'", close));
      }
    }
    return {count, has_comma};
  }

  void atom() {
    refuse_keywords();
    const Token& token = next();
    if (accept("(")) {
      const auto [count, has_comma] = items(")", [&] { expression(); });
      if (count != 1 || has_comma) phrases_.push_back({Phrase::Kind::Tuple, token, count});
    } else if (accept("[")) {
      const std::size_t count = items("]", [&] { expression(); }).first;
      phrases_.push_back({Phrase::Kind::List, token, count});
    } else if (token.kind == Token::Kind::Name) {
      phrases_.push_back({Phrase::Kind::Name, take()});
    } else if (token.kind == Token::Kind::Number || token.kind == Token::Kind::Text ||
               sees("...")) {
      phrases_.push_back({Phrase::Kind::Literal, take()});
    } else {
      unexpected("a name, a number or '('");
    }
  }

  void trailers() {
    for (;;) {
      const Token& previous = tokens_[place_ - 1];
      const Token& token = next();
      if (accept(".")) {
        if (next().kind != Token::Kind::Name) unexpected("a name");
        phrases_.push_back({Phrase::Kind::Attribute, take(), 1});
      } else if (accept("(")) {
        std::vector<Token> keywords;
        const std::size_t count = items(")", [&] { argument(keywords); }).first;
        phrases_.push_back({Phrase::Kind::Call, previous, count + 1, std::move(keywords)});
      } else if (accept("[")) {
        if (sees("]")) unexpected("an index");
        const auto [count, has_comma] = items("]", [&] { key_item(); });
        if (has_comma) phrases_.push_back({Phrase::Kind::Tuple, token, count});
        phrases_.push_back({Phrase::Kind::Subscript, token, 2});
      } else {
        return;
      }
    }
  }

  void argument(std::vector<Token>& keywords) {
    if (next().kind == Token::Kind::Name && sees("=", 1)) {
      keywords.push_back(take());
      take();
    } else if (!keywords.empty()) {
      unexpected("another keyword argument");
    }
    expression();
  }

  void key_item() {
    const Token& first = next();
    const auto bound = [&] {
      if (sees(":") || sees(",") || sees("]")) {
        phrases_.push_back({Phrase::Kind::Absent, first});
      } else {
        expression();
      }
    };
    if (sees(",")) unexpected("an index");
    bound();
    std::size_t parts = 1;
    for (; parts < 3 && accept(":"); ++parts) bound();
    if (parts > 1) phrases_.push_back({Phrase::Kind::Slice, first, parts});
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::size_t place_ = 0;
  int nesting_ = 0;
  std::vector<Phrase> phrases_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<Phrase> parse_expression(std::string_view text) { return Parser(text).parse(); }

}  // namespace chunkwise::internal
