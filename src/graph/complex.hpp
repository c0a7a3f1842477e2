#pragma once

#include <vector>

#include "graph/elementwise.hpp"

namespace chunkwise::internal {

/// Both take any number; the imaginary part of a real one is zero.
NodePtr real_part(const NodePtr& z);
NodePtr imag_part(const NodePtr& z);
/// The parts are both float32 or both float64.
NodePtr complex_of(const NodePtr& real, const NodePtr& imag);

/// `function` of operands of one complex type, as operations on their parts. Throws TypeError if
/// complex numbers do not have it.
NodePtr call_on_complex(const Function& function, const std::vector<NodePtr>& operands);

}  // namespace chunkwise::internal
