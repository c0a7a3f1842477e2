#include "format/netcdf/hdf5/dataset.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "format/conventions/markers.hpp"
#include "format/netcdf/hdf5/attributes.hpp"
#include "format/netcdf/hdf5/dimensions.hpp"
#include "format/netcdf/hdf5/placements.hpp"
#include "format/netcdf/hdf5/types.hpp"
#include "format/netcdf/records.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

void check_self_contained(hid_t dataset, hid_t properties) {
  if (check(H5Pget_layout(properties)) == H5D_VIRTUAL) {
    throw DataError("it is a virtual dataset, whose sources are not followed; open those");
  }
  if (check(H5Pget_external_count(properties)) > 0) {
    throw DataError("its values are in external files, which are not followed");
  }
  if (H5Sget_simple_extent_type(Id(H5Dget_space(dataset))) == H5S_NULL) {
    throw DataError("it has a null dataspace: no shape and no values");
  }
}

/// What unwritten values read as. Empty if the file leaves that open.
std::optional<Scalar> stored_fill_value(hid_t properties, const ElementType& type) {
  H5D_fill_value_t status{};
  check(H5Pfill_value_defined(properties, &status));
  if (status != H5D_FILL_VALUE_USER_DEFINED) {
    H5D_fill_time_t time{};
    check(H5Pget_fill_time(properties, &time));
    const bool zero = status == H5D_FILL_VALUE_DEFAULT && time != H5D_FILL_TIME_NEVER;
    return zero ? std::optional(Scalar::zero(type.dtype)) : std::nullopt;
  }
  if (type.dtype == string_) return Scalar::from_text(fill_string(properties, type));
  Bytes value(type.dtype.itemsize());
  check(H5Pget_fill_value(properties, type.in_memory, value.data()));
  if (type.dtype.is_bool()) return Scalar(value.front() != std::byte{0}).cast(bool_);
  return Scalar::from_bytes(type.dtype, value.data());
}

}  // namespace

FileVariable describe_dataset(const ReadFilePtr& file, hid_t dataset, const std::string& path,
                              const std::vector<haddr_t>& groups) {
  ElementType type = element_type(Id(H5Dget_type(dataset)));
  const Id properties(H5Dget_create_plist(dataset));
  check_self_contained(dataset, properties);
  TypedAttributes attributes = read_attributes(dataset);
  type.dtype = attributes.apply_to_variable(type.dtype);

  FileVariable variable{};
  variable.file = file->bytes();
  variable.path = path;
  variable.attrs = {dump_json(attributes.values), attributes.types};
  variable.padding = file->is_netcdf() ? netcdf_fill_value(attributes.values, type.dtype)
                                       : Scalar::zero(type.dtype);
  Coords shape = variable.stored_shape = shape_of(dataset);
  const std::vector<Dimension> dimensions = dimensions_of(*file, dataset, last_part(path), groups);
  std::vector<hsize_t> most(shape.size());
  check(H5Sget_simple_extent_dims(Id(H5Dget_space(dataset)), nullptr, most.data()));
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (most[axis] == H5S_UNLIMITED && !dimensions[axis].name.empty()) {
      variable.unlimited_dims.push_back(dimensions[axis].name);
    }
    variable.dims.push_back(dimensions[axis].name);
    shape[axis] = std::max(shape[axis], dimensions[axis].least_length);
  }
  variable.geometry =
      geometry_of_runs(shape, stored_fill_value(properties, type).value_or(variable.padding));
  imply_default_fill(variable.attrs.types, variable.geometry.fill_value, file->is_netcdf());
  place_blocks(variable, file, dataset, properties, std::move(type));
  return variable;
}

}  // namespace chunkwise::internal::hdf5
