#pragma once

#include <string>
#include <vector>

#include "chunkwise/storage.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

/// An array, with what `open_array` was given for it.
struct OpenedArray {
  Array array;
  std::string path;
  OpenOptions options{};
};

/// Saves `result`, an expression of `operands`. If it goes into a group, because it has a name or
/// is netCDF, the coordinates beside the operands go with it, selected as the expression selects.
///
/// Returns a sentence for each coordinate that is left out because it is ambiguous. Throws
/// ValueError, and writes nothing, if the group is there already with other coordinates.
std::vector<std::string> save_with_coordinates(const Array& result,
                                               const std::vector<OpenedArray>& operands,
                                               const std::string& path,
                                               const SaveOptions& options = {});

}  // namespace chunkwise
#pragma GCC visibility pop
