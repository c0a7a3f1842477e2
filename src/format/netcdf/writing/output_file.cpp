#include "format/netcdf/writing/output_file.hpp"

#include <utility>

#include "base/fail.hpp"
#include "format/netcdf/conventions.hpp"
#include "format/netcdf/hdf5/links.hpp"
#include "format/netcdf/writing/attributes.hpp"
#include "format/netcdf/writing/disk.hpp"
#include "format/netcdf/writing/names.hpp"
#include "store/store.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

/// No name in netCDF starts with a space.
constexpr const char* kWaitingRoom = " unnamed";

}  // namespace

Id creation_properties(hid_t kind) {
  constexpr unsigned kOrdered = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  Id properties(H5Pcreate(kind));
  if (kind != H5P_DATASET_CREATE) check(H5Pset_link_creation_order(properties, kOrdered));
  check(H5Pset_attr_creation_order(properties, kOrdered));
  check(H5Pset_obj_track_times(properties, false));
  return properties;
}

OutputFile::OutputFile(const std::string& staged, bool exists, std::string path)
    : path_(std::move(path)),
      disk_(std::make_shared<Disk>(staged, exists)),
      file_(exists ? open_file(disk_, true)
                   : create_file(disk_, creation_properties(H5P_FILE_CREATE))) {
  const Id root = group("");
  waiting_room_ = Id(H5Gcreate2(root, kWaitingRoom, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  if (!exists) {
    write_text_attribute(root, kProvenance,
                         fmt::format("version=2,chunkwise=1,hdf5={}.{}.{}", H5_VERS_MAJOR,
                                     H5_VERS_MINOR, H5_VERS_RELEASE));
  } else if (check(H5Aexists(root, "_nc3_strict")) > 0) {
    // What is added need not keep to the classic model.
    check(H5Adelete(root, "_nc3_strict"));
  }
}

Id OutputFile::group(const std::string& key) const {
  if (key.empty()) return Id(H5Gopen2(file_, "/", H5P_DEFAULT));
  const Id parent = group(parent_key(key));
  const std::string name = last_part(key);
  check_netcdf_name(name, "a group");
  if (!has_link(parent, name)) {
    return Id(H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, creation_properties(H5P_GROUP_CREATE),
                         H5P_DEFAULT));
  }
  Id found = follow_link(parent, name);
  if (H5Iget_type(found) != H5I_GROUP) {
    fail<ValueError>("{}/{} is a variable or a dimension, which cannot have members", path_, key);
  }
  return found;
}

// H5Dcreate_anon would not do. If the header of such a dataset leaves HDF5's cache before it is
// linked, HDF5 frees the dataset on closing it, and reports nothing.
Id OutputFile::make_unnamed(hid_t type, hid_t space, hid_t properties) const {
  const std::string link = std::to_string(unnamed_.size());
  Id dataset(
      H5Dcreate2(waiting_room_, link.c_str(), type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
  unnamed_.emplace(address_of(dataset), link);
  return dataset;
}

void OutputFile::name(haddr_t dataset, const std::string& key) const {
  check(H5Lmove(waiting_room_, unnamed_.at(dataset).c_str(), file_, key.c_str(), H5P_DEFAULT,
                H5P_DEFAULT));
}

void OutputFile::check_writes() const {
  if (disk_->error() != 0) fail_io("write", path_, disk_->error());
}

void OutputFile::close() {
  waiting_room_ = {};
  check(H5Ldelete(file_, kWaitingRoom, H5P_DEFAULT));
  check(H5Fclose(file_.release()));
  check_writes();
}

}  // namespace chunkwise::internal::hdf5
