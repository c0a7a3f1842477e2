#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace chunkwise::internal {

/// Reads text from left to right, for the parsers of dates. It does not own the text.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(text) {}

 protected:
  /// How many digits come next.
  [[nodiscard]] std::size_t digits() const {
    return std::min(rest_.find_first_not_of("0123456789"), rest_.size());
  }

  /// Passes the next character if it is one of these.
  bool take(std::string_view one_of) {
    if (rest_.find_first_of(one_of) != 0) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// Passes `count` digits, at most 18, and returns their value.
  std::int64_t take_digits(std::size_t count) {
    std::int64_t value = 0;
    for (const char digit : rest_.substr(0, count)) value = 10 * value + (digit - '0');
    rest_.remove_prefix(count);
    return value;
  }

  std::string_view rest_;  // NOLINT(misc-non-private-member-variables-in-classes)
};

}  // namespace chunkwise::internal
