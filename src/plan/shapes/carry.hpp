#pragma once

#include <array>
#include <cstring>
#include <functional>

#include "plan/algorithm.hpp"

namespace chunkwise::internal {

// The carry shape, for scans and fills. The operation supplies a state for each lane and a step,
// and this takes the lanes through their blocks in order.

struct Carry {
  /// The state of one lane before its first element.
  Bytes first_state;
  /// Takes `rows` dense rows of `width` values, where each column is a stretch of one lane. It
  /// replaces them by their results, and brings the `width` states up to date. Thread-safe.
  std::function<void(std::byte* values, std::int64_t rows, std::int64_t width, std::byte* states)>
      step;
  /// The positions along the axis, in increasing order, at which every lane begins anew.
  std::vector<std::int64_t> restarts{};
};

/// A step is fastest on a multiple of so many columns.
inline constexpr int kCarryColumns = 16;

/// The Carry that replaces each value of a lane by `step(state, value)`, which updates the state.
template <class T, class State, class Step>
Carry carry_by(const State& first, Step step) {
  const auto step_rows = [step](std::byte* values, std::int64_t rows, std::int64_t width,
                                std::byte* states) {
    // The states of some columns stay in registers while the loop goes down their rows.
    const auto go_down = [&]<std::size_t kColumns>(std::int64_t column,
                                                   std::array<State, kColumns> held) {
      // A copy, so that the compiler knows that writing the values cannot change it.
      const Step own_step = step;
      std::memcpy(held.data(), states + column * sizeof(State), sizeof(held));
      T* some = reinterpret_cast<T*>(values) + column;
      for (std::int64_t row = 0; row < rows; ++row, some += width) {
        for (std::size_t i = 0; i < kColumns; ++i) some[i] = own_step(held[i], some[i]);
      }
      std::memcpy(states + column * sizeof(State), held.data(), sizeof(held));
    };
    std::int64_t column = 0;
    for (; column + kCarryColumns <= width; column += kCarryColumns)
      go_down(column, std::array<State, kCarryColumns>{});
    for (; column < width; ++column) go_down(column, std::array<State, 1>{});
  };
  const ByteView first_bytes = std::as_bytes(std::span(&first, 1));
  return {{first_bytes.begin(), first_bytes.end()}, step_rows};
}

/// An algorithm whose result has the shape and dtype of its one input, and at each position depends
/// on all before it along an axis. It is computed in the pass that reads it, from one read of the
/// input, with the very steps that one loop over the axis would make.
class CarryAlgorithm : public Algorithm {
 public:
  explicit CarryAlgorithm(int axis) : axis_(axis) {}

  [[nodiscard]] int axis() const { return axis_; }
  [[nodiscard]] virtual Carry carry_for(DType dtype) const = 0;

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const final;
  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const final;
  [[nodiscard]] bool keeps_positions() const final { return true; }

 private:
  int axis_;
};

/// The node of such an algorithm, which begins anew at each of `restarts`.
NodePtr carried(const NodePtr& input, std::shared_ptr<const CarryAlgorithm> algorithm,
                const std::vector<std::int64_t>& restarts = {});

}  // namespace chunkwise::internal
