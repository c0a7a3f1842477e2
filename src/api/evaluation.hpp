#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plan/planner.hpp"

namespace chunkwise::internal {

/// Plans and runs the requests with the current configuration.
void evaluate(const std::vector<Request>& requests);

/// Into plain memory, in C order.
void evaluate_into(const NodePtr& node, void* destination);

/// The values as `T`, in C order.
template <class T>
std::vector<T> evaluate_as(const NodePtr& node) {
  std::vector<T> values(static_cast<std::size_t>(node->size()));
  evaluate_into(cast(node, DType::of<T>()), values.data());
  return values;
}

/// A target that makes a compressed array in memory of the values of `node`.
std::shared_ptr<ArrayTarget> compressed_target(const NodePtr& node, const Scalar& fill_value,
                                               const Layout& layout);

/// The function that checks and completes `layout`, once the inputs are known.
ArrayTarget::ChooseGeometry geometry_chooser(const NodePtr& node, const Scalar& fill_value,
                                             const Layout& layout, Place place);

}  // namespace chunkwise::internal
