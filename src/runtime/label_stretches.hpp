#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/coords.hpp"
#include "graph/node.hpp"

namespace chunkwise::internal {

/// An axis whose labels increase, cut into stretches of one label each, or of a few. A task that
/// folds a stretch needs the states of only those.
///
/// Tilings are regular, so they are laid over a padded axis, on which each stretch is as long as
/// the longest.
class LabelStretches {
 public:
  /// Each `width` labels make a stretch, which is cut into that many `parts` if it is long enough.
  LabelStretches(const Reduce::Labels& labels, std::int64_t width, std::int64_t parts = 1);

  [[nodiscard]] std::int64_t width() const { return width_; }
  [[nodiscard]] std::int64_t longest() const { return longest_; }
  [[nodiscard]] bool has_whole_labels() const { return has_whole_labels_; }

  [[nodiscard]] Coords padded(Coords shape) const;
  /// Where a box of the padded shape really lies. It must be within one stretch. Empty for padding.
  [[nodiscard]] std::optional<Box> unpadded(Box box) const;

 private:
  int axis_;
  std::int64_t width_;
  /// Ends with the extent of the axis.
  std::vector<std::int64_t> starts_{0};
  std::int64_t longest_ = 0;
  bool has_whole_labels_ = true;
};

/// How many positions each label has.
std::vector<std::int64_t> label_sizes(const IndexList& numbers);

}  // namespace chunkwise::internal
