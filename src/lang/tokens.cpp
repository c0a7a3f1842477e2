#include "lang/tokens.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::size_t kMaxLength = std::size_t{1} << 20;

constexpr std::array<std::string_view, 29> kSymbols{
    "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+", "-", "*", "/", "%", "@",
    "&",   "|",  "^",  "~",  "<",  ">",  "(",  ")",  "[",  "]", ",", ":", "=", "."};

// With the no-break spaces and the byte order mark, which come along when text is pasted.
constexpr std::array<std::string_view, 8> kBlanks{" ",      "\t",     "\n",     "\r",
                                                  "\u00A0", "\u202F", "\u200B", "\uFEFF"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

std::string_view first_character(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && is_continuation(text[length])) ++length;
  return text.substr(0, length);
}

/// Letters of any script count; typographic quotes, dashes and mathematical signs do not.
bool starts_with_name_character(std::string_view text) {
  if (text.empty()) return false;
  const char c = text.front();
  if (static_cast<unsigned char>(c) < 0x80U) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  }
  const std::string_view character = first_character(text);
  return character >= "\u00C0" && character != "\u00D7" && character != "\u00F7" &&
         character != "\uFEFF" && (character < "\u2000" || character > "\u303F");
}

template <std::size_t N>
std::string_view prefix_among(std::string_view text, const std::array<std::string_view, N>& list) {
  const auto* found = std::ranges::find_if(list, [&](auto item) { return text.starts_with(item); });
  return found != list.end() ? *found : "";
}

/// All that could belong to a number, so that `2x` is one bad number and not two tokens.
std::string_view number_spelling(std::string_view text) {
  const bool has_base = text.size() > 1 && text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool exponent_sign =
        (c == '+' || c == '-') && !has_base && (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (c != '.' && !exponent_sign && !starts_with_name_character(text.substr(length))) break;
    length += first_character(text.substr(length)).size() - 1;
  }
  return text.substr(0, length);
}

std::optional<Scalar> parse_real(std::string_view spelling) {
  std::string digits(spelling);
  std::erase(digits, '_');
  int base = 10;
  if (digits.size() > 2 && digits[0] == '0') {
    if (digits[1] == 'x' || digits[1] == 'X') base = 16;
    if (digits[1] == 'o' || digits[1] == 'O') base = 8;
    if (digits[1] == 'b' || digits[1] == 'B') base = 2;
  }
  const char* first = digits.data() + (base == 10 ? 0 : 2);
  const char* last = digits.data() + digits.size();
  std::uint64_t integer = 0;
  const auto as_integer = std::from_chars(first, last, integer, base);
  if (as_integer.ptr == last && as_integer.ec == std::errc()) return integer;
  double real = 0;
  const auto as_real = std::from_chars(first, last, real);
  if (base != 10 || as_real.ptr != last) return {};
  if (as_real.ec != std::errc()) {
    const bool tiny =
        digits.find("e-") != std::string::npos || digits.find("E-") != std::string::npos;
    real = tiny ? 0 : HUGE_VAL;
  }
  return as_integer.ptr == last ? Scalar::huge_integer(real) : Scalar(real);
}

std::optional<Scalar> parse_number(std::string_view spelling) {
  if (!spelling.ends_with('j') && !spelling.ends_with('J')) return parse_real(spelling);
  const std::optional<Scalar> imag = parse_real(spelling.substr(0, spelling.size() - 1));
  if (!imag || spelling.find_first_of("xXoObB") != std::string_view::npos) return {};
  return Scalar::complex(0, imag->as<double>());
}

Token next_token(std::string_view text, std::size_t offset) {
  const std::string_view rest = text.substr(offset);
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    const std::string_view spelling = number_spelling(rest);
    const std::optional<Scalar> number = parse_number(spelling);
    if (!number) fail_at(text, offset, fmt::format("'{}' is not a number", spelling));
    return {Token::Kind::Number, spelling, offset, *number};
  }
  if (rest[0] == '\'' || rest[0] == '"') {
    const std::size_t end = rest.find(rest[0], 1);
    if (end == std::string_view::npos) fail_at(text, offset, "this quote is never closed");
    return {Token::Kind::Text, rest.substr(1, end - 1), offset};
  }
  std::size_t length = 0;
  while (starts_with_name_character(rest.substr(length))) {
    length += first_character(rest.substr(length)).size();
  }
  if (length != 0) return {Token::Kind::Name, rest.substr(0, length), offset};
  const std::string_view symbol = prefix_among(rest, kSymbols);
  if (!symbol.empty()) return {Token::Kind::Symbol, symbol, offset};
  const auto byte = static_cast<unsigned char>(rest[0]);
  if (byte < ' ' || byte == 0x7F) fail_at(text, offset, "unexpected control character");
  fail_at(text, offset,
          fmt::format("unexpected character '{}'{}", first_character(rest),
                      byte < 0x80 ? "" : "; operators and quotes must be plain ASCII"));
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  if (text.size() > kMaxLength) {
    throw ExpressionError(fmt::format("the expression is longer than {} bytes", kMaxLength), 1);
  }
  std::vector<Token> tokens;
  for (std::size_t offset = 0; offset < text.size();) {
    const std::string_view blank = prefix_among(text.substr(offset), kBlanks);
    offset += blank.size();
    if (!blank.empty()) continue;
    const Token& token = tokens.emplace_back(next_token(text, offset));
    offset += token.spelling.size() + (token.kind == Token::Kind::Text ? 2 : 0);
  }
  tokens.push_back({Token::Kind::End, "", text.find_last_not_of(" \t\r\n") + 1});
  return tokens;
}

void fail_at(std::string_view text, std::size_t offset, const std::string& message) {
  constexpr std::size_t kContext = 80;
  std::size_t begin = offset > kContext ? offset - kContext : 0;
  std::size_t end = std::min(offset + kContext, text.size());
  while (begin < offset && is_continuation(text[begin])) ++begin;
  while (end < text.size() && is_continuation(text[end])) ++end;
  const auto characters = [&](std::size_t from) {
    const std::string_view part = text.substr(from, offset - from);
    return part.size() - static_cast<std::size_t>(std::ranges::count_if(part, is_continuation));
  };
  std::string shown(text.substr(begin, end - begin));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  const std::string_view cut = begin > 0 ? "..." : "";
  throw ExpressionError(fmt::format("{}{}{}\n{}^ {}", cut, shown, end < text.size() ? "..." : "",
                                    std::string(cut.size() + characters(begin), ' '), message),
                        characters(0) + 1);
}

}  // namespace chunkwise::internal
