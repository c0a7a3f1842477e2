#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)
namespace chunkwise {

/// Some axes of an array, or by default all of them. Negative numbers count from the last.
class Axes {
 public:
  Axes() = default;
  Axes(int axis) : list_(std::vector<int>{axis}) {}
  Axes(std::initializer_list<int> axes) : list_(std::vector<int>(axes)) {}
  Axes(std::vector<int> axes) : list_(std::move(axes)) {}

  /// Empty for NumPy's `axis=None`.
  [[nodiscard]] const std::optional<std::vector<int>>& list() const { return list_; }

 private:
  std::optional<std::vector<int>> list_;
};

/// A bool that takes no number. After an `Axes` in a struct of options, it keeps `sum(a, {0, 1})`
/// from compiling and meaning `{.axis = 0, .keepdims = true}`.
class Flag {
 public:
  template <std::same_as<bool> Bool>
  constexpr Flag(Bool is_set) : is_set_(is_set) {}
  constexpr operator bool() const { return is_set_; }

 private:
  bool is_set_;
};

}  // namespace chunkwise
#pragma GCC visibility pop
