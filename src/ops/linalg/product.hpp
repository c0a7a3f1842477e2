#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

/// The sum over the depth axes of left[batch, rows, depth] times right[batch, depth, columns], with
/// the axes [batch, rows, columns]. The operands have one type, and agree on the shared extents.
NodePtr matrix_product(const NodePtr& left, const NodePtr& right, int batch_rank, int depth_rank);

/// The sum along `axes` in the type of `terms`, as products have it: integers wrap and bools "or".
/// The axes remain, with extent 1.
NodePtr sum_of_terms(const NodePtr& terms, const std::vector<bool>& axes);

}  // namespace chunkwise::internal
