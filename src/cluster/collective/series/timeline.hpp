#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace chunkwise::internal::inline collective {

/// Increasing places in a series' list of steps. Those of a steady rhythm take constant room.
class Places {
 public:
  Places() = default;
  /// All from 0 that lie before `end`.
  explicit Places(std::int64_t end);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t count_before(std::int64_t place) const;
  [[nodiscard]] bool contains(std::int64_t place) const {
    return count_before(place + 1) != count_before(place);
  }
  /// Without the first `skipped`.
  [[nodiscard]] std::vector<std::int64_t> list(std::int64_t skipped = 0) const;

  void push_back(std::int64_t place);
  /// Removes `place` and all that follow.
  void erase_from(std::int64_t place);

  auto operator<=>(const Places&) const = default;

 private:
  /// Each is as long as it can be, so equal places have equal stretches.
  struct Stretch {
    std::int64_t first;
    std::int64_t count = 1;
    std::int64_t stride = 1;

    [[nodiscard]] std::int64_t count_before(std::int64_t place) const;
    auto operator<=>(const Stretch&) const = default;
  };

  std::vector<Stretch> stretches_;
  std::int64_t size_ = 0;
};

/// Which arrays the first `length` steps of a series hold.
struct Contents {
  std::int64_t length = 0;
  std::map<std::string, Places> places{};

  /// Empty for an array that no step holds.
  [[nodiscard]] const Places& of(const std::string& name) const;
  /// Whether the last step leaves out an array that had all steps, or the same as one that it
  /// holds.
  [[nodiscard]] bool last_step_parts_an_axis() const;
  void erase_from(std::int64_t place);
};

/// The steps of a series, their times, and what each holds.
struct Timeline {
  std::vector<std::int64_t> steps;
  /// NaN for a step that has none.
  std::vector<double> times;
  Contents contents;

  /// The place of the first step that is greater than `step`.
  [[nodiscard]] std::int64_t place_after(std::int64_t step) const;
  /// The steps from `place` on, as a timeline of their own.
  [[nodiscard]] Timeline from(std::int64_t place) const;
  void erase_from(std::int64_t place);
};

}  // namespace chunkwise::internal::inline collective
