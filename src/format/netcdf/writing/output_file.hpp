#pragma once

#include <memory>
#include <string>

#include "format/netcdf/hdf5/library.hpp"

namespace chunkwise::internal::hdf5 {

/// A netCDF-4 file that is being written. All but `path` and the destructor need the lock.
class OutputFile {
 public:
  /// Opens the file at `staged` if it `exists`, and else makes it. Messages name `path`.
  OutputFile(const std::string& staged, bool exists, std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }

  /// The group at that key, which is made if it is absent, like those above it.
  [[nodiscard]] Id group(const std::string& key) const;

  /// Throws IoError if a write has failed.
  void check_writes() const;
  void close();

 private:
  class Disk;

  std::string path_;
  std::shared_ptr<Disk> disk_;
  Id file_;
};

/// Properties for a new file, group or dataset, with the order of links and attributes kept, as
/// netCDF needs to change the file later. Needs the lock.
Id creation_properties(hid_t kind);

}  // namespace chunkwise::internal::hdf5
