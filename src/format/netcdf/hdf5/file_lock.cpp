#include "format/netcdf/hdf5/file_lock.hpp"

#include <cerrno>
#include <cstdlib>
#include <string_view>

#include "base/fail.hpp"

namespace chunkwise::internal::hdf5 {

std::optional<PathLock> keep_writers_out(const Location& file) {
  const std::string path = file.path();
  // What is remote or in memory has no such path.
  if (!path.starts_with('/')) return std::nullopt;
  PathLock lock = PathLock::attempt_shared(path);
  if (lock.state() == PathLock::State::Busy) {
    throw IoError(fmt::format("{} is open for writing, in this program or another; close it there "
                              "first",
                              path),
                  EWOULDBLOCK);
  }
  return lock;
}

void check_no_writer(const Location& file) {
  const char* setting = std::getenv("HDF5_USE_FILE_LOCKING");
  const std::string_view locking = setting != nullptr ? setting : "";
  if (locking != "FALSE" && locking != "0") keep_writers_out(file);
}

}  // namespace chunkwise::internal::hdf5
