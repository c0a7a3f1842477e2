#pragma once

#include "dataset/labelled/state.hpp"

namespace chunkwise::internal {

/// Sets the attributes, and puts a line before those of `history`. `variables` are the arrays that
/// an attribute with no owner goes to. Throws ValueError for one that cannot be understood.
void annotate(DatasetState& dataset, const std::vector<std::string>& variables,
              const Annotations& annotations);

}  // namespace chunkwise::internal
