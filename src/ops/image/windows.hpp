// From SciPy's arguments to the steps of a filter.
#pragma once

#include <vector>

#include "chunkwise/ndimage.hpp"
#include "ops/image/filter.hpp"

namespace chunkwise::internal {

/// The options of one call, with an entry for each axis of the image.
class Windows {
 public:
  Windows(const Array& image, const ndimage::FilterOptions& options);

  /// The chosen ones, in the order given.
  [[nodiscard]] const std::vector<int>& axes() const { return axes_; }

  /// A step with all `length` neighbours along one axis.
  [[nodiscard]] FilterStep along(int axis, std::int64_t length) const;
  /// A step with no neighbours yet, whose window has `extents` along the chosen axes. Throws
  /// ValueError unless the origin lies in it.
  [[nodiscard]] FilterStep in_box(const Shape& extents) const;
  /// A step with the neighbours at which `flags` is true, which may be none.
  [[nodiscard]] FilterStep in_footprint(const Array& flags) const;

  [[nodiscard]] Array apply(const std::vector<FilterStep>& steps) const;

 private:
  Array image_;
  DType dtype_;
  std::vector<int> axes_;
  Coords origin_;
  std::vector<std::string> modes_;
  double cval_;
};

/// The step whose window is turned about the element, as convolving and dilating need.
FilterStep reflected(FilterStep step);

}  // namespace chunkwise::internal
