#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <tuple>

namespace chunkwise::internal {

/// An exception in a form that other ranks can throw too; or none.
class RankFailure {
 public:
  RankFailure() = default;
  /// `error` may be null.
  explicit RankFailure(const std::exception_ptr& error);

  static auto fields(auto& self) { return std::tie(self.kind_, self.code_, self.message_); }

  explicit operator bool() const { return kind_ >= 0; }

  /// Takes `other`, unless there is a failure already.
  void keep_first(const RankFailure& other) {
    if (!*this) *this = other;
  }

  /// The same, with `context` and a colon in front of the message, unless that is empty.
  [[nodiscard]] RankFailure within(std::string_view context) const;

  /// Throws the same class of chunkwise's errors, if there is a failure. A lack of memory becomes
  /// an IoError (ENOMEM), and any other exception an Error. But if `own`, which this rank has
  /// caught, is none of chunkwise's errors, it is thrown again as it is.
  void raise(const std::exception_ptr& own = nullptr) const;

 private:
  void describe(const std::exception& error);

  /// The number of the error's class, or -1 for no failure.
  int kind_ = -1;
  /// The `errno` of an IoError.
  int code_ = 0;
  std::string message_;
};

}  // namespace chunkwise::internal
