#pragma once

#include <string_view>
#include <utility>

#include "chunkwise/array.hpp"
#include "graph/reductions.hpp"

namespace chunkwise::internal {

/// Any of `reduction_names`: a fold or a median. The reduced axes remain.
NodePtr reduced(std::string_view name, const NodePtr& input, const ReductionRequest& request);

/// `reduced` with NumPy's `where`, which may be null, and `initial`.
NodePtr reduced_partly(std::string_view name, const NodePtr& input, const ReductionRequest& request,
                       const NodePtr& where, const std::optional<Scalar>& initial);

/// The array of `result`, whose last axes are those of `a`; less the reduced ones, unless kept.
Array with_axes_of(const Array& a, const NodePtr& result, const std::vector<bool>& reduced_axes,
                   bool keepdims);

/// The least and the greatest of some real values, found at once and in one read.
std::pair<Scalar, Scalar> extremes_of(const NodePtr& values);

inline DType float_or_float64(DType dtype) { return dtype.is_float() ? dtype : float64; }

/// The degrees of freedom that a variance loses, given by either of their names.
double either_correction(double ddof, std::optional<double> correction);

}  // namespace chunkwise::internal
