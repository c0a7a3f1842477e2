#pragma once

#include <string>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// An array on its way into storage.
struct SavedValues {
  NodePtr node;
  Scalar fill_value;
  std::string attrs;
};

/// Gives bools and strings the form that they have in NCZarr, so that whatever a netCDF file holds
/// converts. Strings are read once, to find the longest. Other dtypes stay as they are.
SavedValues in_nczarr_form(SavedValues values);

}  // namespace chunkwise::internal
