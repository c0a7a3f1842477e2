#pragma once

#include <memory>
#include <string>
#include <vector>

#include "format/netcdf/writing/variable_writer.hpp"

namespace chunkwise::internal::hdf5 {

/// Opens a file that has just been closed, and throws DataError unless it holds each of the
/// variables with its shape and all its chunks. HDF5 can lose them without reporting a failure.
void check_finished_file(const std::string& path,
                         const std::vector<std::shared_ptr<NewVariable>>& variables);

}  // namespace chunkwise::internal::hdf5
