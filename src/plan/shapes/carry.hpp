#pragma once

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
};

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

}  // namespace chunkwise::internal
