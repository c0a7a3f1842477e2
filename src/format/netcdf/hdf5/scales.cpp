#include "format/netcdf/hdf5/scales.hpp"

#include <algorithm>
#include <array>

#include "format/netcdf/conventions.hpp"
#include "format/netcdf/hdf5/attributes.hpp"

// The attributes of dimension scales are read here, and not by H5DS, which trusts their sizes.

namespace chunkwise::internal::hdf5 {

namespace {

std::string text_attribute(hid_t object, const char* name) {
  const Json value = read_attribute(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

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

}  // namespace

bool is_scale(hid_t object) { return text_attribute(object, "CLASS") == "DIMENSION_SCALE"; }

bool is_bare_dimension(hid_t object) {
  return is_scale(object) && text_attribute(object, "NAME").starts_with(kBareDimension);
}

std::vector<haddr_t> attached_scales(hid_t dataset) {
  constexpr const char* kName = "DIMENSION_LIST";
  if (check(H5Aexists(dataset, kName)) == 0) return {};
  const Id attribute(H5Aopen(dataset, kName, H5P_DEFAULT));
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

std::vector<ScaleUse> uses_of(hid_t scale) {
  struct Reference {
    hobj_ref_t dataset;
    int axis;
  };
  const Id type(H5Tcreate(H5T_COMPOUND, sizeof(Reference)));
  check(H5Tinsert(type, "dataset", offsetof(Reference, dataset), H5T_STD_REF_OBJ));
  check(H5Tinsert(type, "dimension", offsetof(Reference, axis), H5T_NATIVE_INT));
  std::vector<ScaleUse> uses;
  for (const auto& [address, axis] : attribute_as<Reference>(scale, "REFERENCE_LIST", type)) {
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
  std::int64_t length = is_bare_dimension(scale) ? 0 : shape[0];
  for (const auto& [dataset, axis] : uses_of(scale)) {
    length = std::max(length, shape_of(dataset)[axis]);
  }
  return length;
}

}  // namespace chunkwise::internal::hdf5
