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

/// Compares the coordinates beside the operands wherever `result`, an expression of them, pairs
/// their values, also on an axis that it then reduces. Returns a sentence for each that differs.
/// Throws ValueError if operands hold the same coordinates in another order, and the expression
/// does not make up for that.
std::vector<std::string> compare_coordinates(const Array& result,
                                             const std::vector<OpenedArray>& operands);

/// Saves `result`, an expression of `operands`. If it goes into a group, because it has a name or
/// is netCDF, the coordinates beside the operands go with it, selected as the expression selects.
///
/// Returns the sentences of `compare_coordinates`, and one for each coordinate that is left out
/// because it is ambiguous. Throws ValueError, and writes nothing, if that function does or the
/// group is there already with other coordinates.
std::vector<std::string> save_with_coordinates(const Array& result,
                                               const std::vector<OpenedArray>& operands,
                                               const std::string& path,
                                               const SaveOptions& options = {});

}  // namespace chunkwise
#pragma GCC visibility pop
