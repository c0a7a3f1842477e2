#include "format/netcdf/hdf5/dimensions.hpp"

#include "format/netcdf/conventions.hpp"
#include "format/netcdf/hdf5/attributes.hpp"
#include "format/netcdf/hdf5/links.hpp"
#include "format/netcdf/hdf5/scales.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

/// The scale's `name` is looked up if it is not given, which is a search of the file.
Dimension dimension_at(const ReadFile& file, haddr_t address, std::string name = "") {
  if (const auto known = file.dimensions().find(address); known != file.dimensions().end()) {
    return known->second;
  }
  const ReadFile::Object scale = file.open(address);
  if (name.empty()) {
    std::string path(check(H5Iget_name(scale, nullptr, 0)), '\0');
    check(H5Iget_name(scale, path.data(), path.size() + 1));
    name = member_name(last_part(path));
  }
  if (name.starts_with(kAnonymousDimension)) name.clear();
  const bool grows = file.is_netcdf() && is_unlimited(scale);
  return file.dimensions()[address] = {name, grows ? length_of(scale) : 0};
}

Dimension dimension_numbered(const ReadFile& file, int id, const std::vector<haddr_t>& groups) {
  for (const haddr_t address : groups) {
    const ReadFile::Object group = file.open(address);
    for (const auto& [name, link] : links_of(group)) {
      // A variable may hide the dimension of its name.
      const std::string& own = link.starts_with(kNonCoordinatePrefix) ? name : link;
      try {
        const Id object = follow_link(group, own);
        if (is_scale(object) && read_attribute(object, kDimensionId) == id) {
          return dimension_at(file, address_of(object), name);
        }
      } catch (const DataError&) {  // That member says so when it is opened.
      }
    }
  }
  return {};
}

}  // namespace

std::vector<Dimension> dimensions_of(const ReadFile& file, hid_t dataset, const std::string& name,
                                     const std::vector<haddr_t>& groups) {
  std::vector<Dimension> dimensions(shape_of(dataset).size());
  const std::vector<haddr_t> scales = attached_scales(dataset);
  const std::vector<int> ids = dimension_ids(dataset);
  Json labels = read_attribute(dataset, "DIMENSION_LABELS");
  if (!labels.is_array()) labels = Json::array({labels});
  for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
    if (axis == 0 && is_scale(dataset)) {
      dimensions[axis] = dimension_at(file, address_of(dataset), name);
    } else if (axis < scales.size() && scales[axis] != 0) {
      try {
        dimensions[axis] = dimension_at(file, scales[axis]);
      } catch (const DataError&) {
        // h5py leaves such references when it deletes a scale, or copies from another file.
        if (!ids.empty()) throw;
      }
    } else if (axis < ids.size()) {
      // A scale cannot have scales, as a coordinate variable of characters would need.
      dimensions[axis] = dimension_numbered(file, ids[axis], groups);
    } else if (axis < labels.size() && labels[axis].is_string()) {
      dimensions[axis].name = labels[axis].get<std::string>();
    }
  }
  return dimensions;
}

}  // namespace chunkwise::internal::hdf5
