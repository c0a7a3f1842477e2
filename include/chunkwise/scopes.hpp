#pragma once

#include <memory>

#include "chunkwise/config.hpp"

// A scope is a local variable. It applies to the calls that its thread makes while it lives, and
// to the workers of their evaluations.

#pragma GCC visibility push(default)
namespace chunkwise {

namespace internal {

class StringKeeper;

/// For a process that is about to end under its other threads: from now on every pass throws.
void stop_evaluations();

}  // namespace internal

/// Makes `config()` give these options, whatever other threads set.
class ConfigScope {
 public:
  /// Throws as `set_config` does.
  explicit ConfigScope(Config config);
  ConfigScope(const ConfigScope&) = delete;
  ConfigScope& operator=(const ConfigScope&) = delete;
  ~ConfigScope();

 private:
  Config config_;
  const Config* outer_;
};

/// In plain memory, an element of `string_` is a handle to its text. This keeps the text of the
/// strings that are read or made while it lives, so it is needed around `read_into` for such an
/// array, and around filling a Buffer with the bytes of such Scalars. Arrays and Scalars keep their
/// own text, and callbacks run in a scope. A handle that has outlived its text never stands for
/// another string: asking for its text throws ValueError.
class StringScope {
 public:
  /// A scope within another keeps its strings until the outer one ends.
  StringScope();
  StringScope(const StringScope&) = delete;
  StringScope& operator=(const StringScope&) = delete;
  ~StringScope();

  /// Keeps the strings beyond the end of the scope, for example as the owner of a Buffer.
  [[nodiscard]] std::shared_ptr<void> owner() const;

 private:
  internal::StringKeeper* outer_;
  std::shared_ptr<internal::StringKeeper> keeper_;
};

}  // namespace chunkwise
#pragma GCC visibility pop
