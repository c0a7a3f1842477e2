#pragma once

#include <map>
#include <string>
#include <vector>

#include "format/netcdf/hdf5/library.hpp"

namespace chunkwise::internal::hdf5 {

// All of these need the lock.

/// The name that netCDF shows for a link.
std::string member_name(std::string_view link);

/// The links of a group, by the names that they are shown under.
std::map<std::string, std::string> links_of(hid_t group);

/// The addresses of the objects that a group's hard links lead to.
std::vector<haddr_t> addresses_in(hid_t group);

inline bool has_link(hid_t group, const std::string& link) {
  return check(H5Lexists(group, link.c_str(), H5P_DEFAULT)) > 0;
}

/// Throws DataError for a link that leads out of the file, or nowhere.
Id follow_link(hid_t group, const std::string& link);

/// The addresses of the datasets at or below an object.
std::vector<haddr_t> datasets_in(hid_t object);

}  // namespace chunkwise::internal::hdf5
