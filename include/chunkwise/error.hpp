#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)
namespace chunkwise {

/// The base of every exception that chunkwise throws. Python sees the built-in of the same name.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class ValueError : public Error {
 public:
  using Error::Error;
};

class TypeError : public Error {
 public:
  using Error::Error;
};

class IndexError : public Error {
 public:
  using Error::Error;
};

class KeyError : public Error {
 public:
  using Error::Error;
};

class OverflowError : public Error {
 public:
  using Error::Error;
};

/// An axis that the array does not have.
class AxisError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// An expression string that cannot be understood. The message shows the text with a caret.
class ExpressionError : public ValueError {
 public:
  ExpressionError(const std::string& message, std::size_t column)
      : ValueError(message), column_(column) {}

  /// Counted in characters, from 1.
  [[nodiscard]] std::size_t column() const { return column_; }

 private:
  std::size_t column_;
};

/// The system failed to read or write. Python sees OSError.
class IoError : public Error {
 public:
  IoError(const std::string& message, int code) : Error(message), code_(code) {}

  /// An errno value: ENOENT for a missing path, EEXIST for an existing output.
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

/// Stored data is damaged, unsupported or past a limit. The message names the path and the cause.
class DataError : public Error {
 public:
  using Error::Error;
};

/// An expression was run after this process wrote to one of its stored operands.
class StaleError : public Error {
 public:
  using Error::Error;
};

}  // namespace chunkwise
#pragma GCC visibility pop
