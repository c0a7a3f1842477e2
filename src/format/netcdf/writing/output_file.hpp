#pragma once

#include <map>
#include <memory>
#include <string>

#include "format/netcdf/hdf5/library.hpp"

namespace chunkwise::internal::hdf5 {

class Disk;

/// A netCDF-4 file that is being written. All but `path` and the destructor need the lock.
class OutputFile {
 public:
  /// Opens the file at `staged` if it `exists`, and else makes it. Messages name `path`.
  OutputFile(const std::string& staged, bool exists, std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }

  /// The group at that key, which is made if it is absent, like those above it.
  [[nodiscard]] Id group(const std::string& key) const;

  /// A dataset whose name is not known yet. Before `close`, it must be given one.
  [[nodiscard]] Id make_unnamed(hid_t type, hid_t space, hid_t properties) const;
  /// Gives a name to the dataset that `make_unnamed` made at that address.
  void name(haddr_t dataset, const std::string& key) const;

  /// Throws IoError if a write has failed.
  void check_writes() const;
  void close();

 private:
  std::string path_;
  std::shared_ptr<Disk> disk_;
  Id file_;
  /// The group that holds the unnamed datasets, and their links in it.
  Id waiting_room_;
  mutable std::map<haddr_t, std::string> unnamed_;
};

/// Properties for a new file, group or dataset, with the order of links and attributes kept, as
/// netCDF needs to change the file later. Needs the lock.
Id creation_properties(hid_t kind);

}  // namespace chunkwise::internal::hdf5
