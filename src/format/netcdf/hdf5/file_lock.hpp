#pragma once

#include <optional>

#include "format/location.hpp"
#include "store/files/path_lock.hpp"

namespace chunkwise::internal::hdf5 {

// While a program has a file open, HDF5 locks it with flock: exclusively if it is for writing.
// These throw IoError (EWOULDBLOCK) for a file that is being written.

/// Keeps writers away from a file that is to be replaced, since all that they wrote to it would be
/// lost. Empty for a remote file.
std::optional<PathLock> keep_writers_out(const Location& file);

/// Some of a writer's changes are still in its memory, so its file may read as anything.
/// HDF5_USE_FILE_LOCKING=FALSE turns this check off, as it does in HDF5.
void check_no_writer(const Location& file);

}  // namespace chunkwise::internal::hdf5
