#include "format/netcdf/hdf5/scales.hpp"

#include <algorithm>
#include <array>

#include "format/netcdf/conventions.hpp"
#include "format/netcdf/hdf5/attributes.hpp"
#include "format/netcdf/hdf5/links.hpp"

// The attributes of dimension scales are read here, and not by H5DS, which trusts their sizes.

namespace chunkwise::internal::hdf5 {

namespace {

/// The attribute's values as `type`, which is laid out as `T`. None if it is of another kind.
template <class T>
std::vector<T> attribute_as(hid_t object, const char* name, hid_t type) {
  if (check(H5Aexists(object, name)) == 0) return {};
  const Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Tget_class(Id(H5Aget_type(attribute))) != H5Tget_class(type)) return {};
  std::vector<T> values(count_values(attribute));
  if (!values.empty()) check(H5Aread(attribute, type, values.data()));
  return values;
}

/// The greatest extent along a dimension among the coordinate variables of several axes. They are
/// scales themselves, which cannot have scales, so they name their other dimensions by number.
std::int64_t length_in_scales(hid_t scale) {
  const Json id = read_attribute(scale, kDimensionId);
  if (!id.is_number_integer()) return 0;
  std::int64_t length = 0;
  try {
    for (const haddr_t address : datasets_in(Id(H5Gopen2(scale, "/", H5P_DEFAULT)))) {
      const Id dataset(H5Oopen_by_addr(scale, address));
      const Coords shape = shape_of(dataset);
      if (shape.size() < 2 || !is_scale(dataset)) continue;
      const std::vector<int> ids = dimension_ids(dataset);
      for (int axis = 1; axis < std::min<std::ptrdiff_t>(shape.size(), std::ssize(ids)); ++axis) {
        if (id == ids[axis]) length = std::max(length, shape[axis]);
      }
    }
  } catch (const DataError&) {  // A damaged member says so when it is opened.
  }
  return length;
}

}  // namespace

bool is_scale(hid_t object) { return read_attribute(object, "CLASS") == "DIMENSION_SCALE"; }

bool is_bare_dimension(hid_t object) {
  const Json name = is_scale(object) ? read_attribute(object, "NAME") : Json();
  return name.is_string() && name.get<std::string>().starts_with(kBareDimension);
}

std::vector<haddr_t> attached_scales(hid_t dataset) {
  if (check(H5Aexists(dataset, kScaleList)) == 0) return {};
  const Id attribute(H5Aopen(dataset, kScaleList, H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_VLEN || H5Tequal(Id(H5Tget_super(type)), H5T_STD_REF_OBJ) <= 0) {
    return {};
  }
  std::vector<haddr_t> scales;
  for (const std::string& list : read_lists(attribute, sizeof(hobj_ref_t))) {
    list.copy(reinterpret_cast<char*>(&scales.emplace_back()), sizeof(haddr_t));
  }
  return scales;
}

std::vector<int> dimension_ids(hid_t dataset) {
  return attribute_as<int>(dataset, kDimensionIds, H5T_NATIVE_INT);
}

Id scale_reference_type() {
  Id type(H5Tcreate(H5T_COMPOUND, sizeof(ScaleReference)));
  check(H5Tinsert(type, "dataset", offsetof(ScaleReference, dataset), H5T_STD_REF_OBJ));
  check(H5Tinsert(type, "dimension", offsetof(ScaleReference, axis), H5T_NATIVE_INT));
  return type;
}

std::vector<ScaleReference> references_of(hid_t scale) {
  return attribute_as<ScaleReference>(scale, kReferenceList, scale_reference_type());
}

std::vector<ScaleUse> uses_of(hid_t scale) {
  std::vector<ScaleUse> uses;
  for (const auto& [address, axis] : references_of(scale)) {
    try {
      Id dataset(H5Oopen_by_addr(scale, address));
      if (axis >= 0 && axis < shape_of(dataset).size()) uses.push_back({std::move(dataset), axis});
    } catch (const DataError&) {  // Deleting a dataset leaves references to it behind.
    }
  }
  return uses;
}

bool is_unlimited(hid_t scale) {
  std::array<hsize_t, H5S_MAX_RANK> most{};
  check(H5Sget_simple_extent_dims(Id(H5Dget_space(scale)), nullptr, most.data()));
  return most[0] == H5S_UNLIMITED;
}

std::int64_t length_of(hid_t scale) {
  const Coords shape = shape_of(scale);
  if (!is_unlimited(scale)) return shape.empty() ? 1 : shape[0];
  std::int64_t length = std::max(is_bare_dimension(scale) ? 0 : shape[0], length_in_scales(scale));
  for (const auto& [dataset, axis] : uses_of(scale)) {
    length = std::max(length, shape_of(dataset)[axis]);
  }
  return length;
}

}  // namespace chunkwise::internal::hdf5
