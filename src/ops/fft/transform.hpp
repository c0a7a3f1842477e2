#pragma once

#include <cstdint>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// A discrete Fourier transform of each lane along one axis.
struct Transform {
  int axis;
  /// The number of points.
  std::int64_t length;
  bool is_forward;
  /// Whether the signal is real, so that only half of its spectrum is given or taken.
  bool is_real;
  /// The factor of each result.
  double scale = 1;

  [[nodiscard]] bool takes_reals() const { return is_real && is_forward; }
  [[nodiscard]] bool gives_reals() const { return is_real && !is_forward; }
  [[nodiscard]] std::int64_t input_length() const { return gives_reals() ? half() : length; }
  [[nodiscard]] std::int64_t result_length() const { return takes_reals() ? half() : length; }
  [[nodiscard]] std::int64_t half() const { return length / 2 + 1; }
};

/// One worker transforms a lane of at most so many points. It does not depend on the budget, so
/// neither do the results.
inline constexpr std::int64_t kLongestTransform = std::int64_t{1} << 17;

/// `input` is float32 or float64 if the transform takes reals, and else complex. Its lanes are cut
/// to the transform's input length, or padded with zeros.
NodePtr transformed(const NodePtr& input, const Transform& transform);

/// The same as a graph of shorter transforms, for an input that is neither empty nor too long.
NodePtr transformed_in_steps(const NodePtr& input, const Transform& transform);

}  // namespace chunkwise::internal
