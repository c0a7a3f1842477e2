#pragma once

#include <memory>
#include <string>
#include <vector>

#include "format/netcdf/writing/output_file.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal::hdf5 {

/// A variable in the making. Its dataset has no name until the dimensions of all are known.
struct NewVariable {
  std::string group;
  std::string name;
  /// None is empty.
  std::vector<std::string> dims;
  Coords shape;
  haddr_t address = 0;
  std::int64_t chunks = 0;
  /// Where it lies in the file, once it has a name.
  std::string key{};
  bool complete = false;

  [[nodiscard]] bool is_coordinate() const { return dims == std::vector{name}; }
};

/// Makes the variable's dataset, which can grow along the `unlimited` axes. Needs the lock. The
/// writer compresses outside it, and hands HDF5 finished chunks.
std::unique_ptr<BlockWriter> begin_variable(std::shared_ptr<const OutputFile> file,
                                            std::shared_ptr<NewVariable> variable,
                                            const ArraySpec& spec,
                                            const std::vector<bool>& unlimited);

}  // namespace chunkwise::internal::hdf5
