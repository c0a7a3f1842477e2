#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/argument.hpp"

namespace chunkwise::internal {

/// The arguments of a call, which a function takes one parameter after another.
class CallArguments {
 public:
  CallArguments(std::string function, std::vector<TextValue> positional,
                std::vector<std::pair<std::string, TextValue>> named)
      : function_(std::move(function)),
        positional_(std::move(positional)),
        named_(std::move(named)) {}

  [[nodiscard]] const std::string& function() const { return function_; }

  /// The next parameter, given by position or by name. Throws TypeError if it is absent.
  TextValue required(std::string_view name);
  /// The same, but `otherwise` if it is absent.
  TextValue optional(std::string_view name, TextValue otherwise = {});
  /// A parameter that can only be given by name.
  TextValue keyword(std::string_view name, TextValue otherwise = {});
  /// The remaining positional arguments, as a tuple if there are several; else as `optional`.
  TextValue rest(std::string_view name);

  /// Throws TypeError if an argument was not taken.
  void finish() const;

 private:
  /// `value`, with numbers for the names of dimensions if the parameter takes axes.
  [[nodiscard]] TextValue with_axis_numbers(std::string_view parameter, TextValue value) const;

  std::string function_;
  std::vector<TextValue> positional_;
  std::size_t taken_ = 0;
  /// The first parameter that is required, whose dimensions the others may name.
  TextValue subject_;
  std::vector<std::pair<std::string, TextValue>> named_;
};

}  // namespace chunkwise::internal
