#include "format/netcdf/hdf5/attributes.hpp"

#include <algorithm>
#include <optional>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/netcdf/conventions.hpp"
#include "format/netcdf/hdf5/driver.hpp"
#include "format/netcdf/hdf5/scales.hpp"
#include "format/netcdf/hdf5/types.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

/// Each record as an object. Throws DataError unless all fields are numbers or text of fixed
/// length.
Json read_records(hid_t attribute, hid_t stored) {
  const std::size_t count = count_values(attribute);
  Json records = Json::array_t(count, Json::object());
  const std::vector<std::string> names = member_names(stored);
  for (std::size_t field = 0; field < names.size() && count != 0; ++field) {
    const ElementType type = element_type(Id(H5Tget_member_type(stored, field)));
    if (type.dtype == string_) throw DataError("a compound type with strings of variable length");
    const std::size_t itemsize = type.dtype.itemsize();
    // HDF5 reads only the fields that the type in memory has.
    const Id alone(H5Tcreate(H5T_COMPOUND, itemsize));
    check(H5Tinsert(alone, names[field].c_str(), 0, type.in_memory));
    Bytes bytes(count * itemsize);
    check(H5Aread(attribute, alone, bytes.data()));
    for (std::size_t i = 0; i < count; ++i) {
      const Scalar value = Scalar::from_bytes(type.dtype, &bytes[i * itemsize]);
      records[i][names[field]] =
          type.dtype.is_text() ? Json(as_utf8(value.to_string())) : attribute_of(value);
    }
  }
  if (count == 1) return records.front();
  nest_attribute(records, shape_of_space(Id(H5Aget_space(attribute))));
  return records;
}

/// What an attribute shows as if no dtype holds it. It does not keep its array from opening.
Json value_without_dtype(hid_t attribute, hid_t stored, const DataError& refusal) {
  if (H5Tget_class(stored) != H5T_COMPOUND) return unread_attribute(refusal.what());
  try {
    return read_records(attribute, stored);
  } catch (const DataError& error) {
    return unread_attribute(error.what());
  }
}

void add_attribute(TypedAttributes& attributes, hid_t object, const char* stored_name) {
  const Id attribute(H5Aopen(object, stored_name, H5P_DEFAULT));
  const std::string name = as_utf8(stored_name);
  const Id stored(H5Aget_type(attribute));
  std::optional<ElementType> type;
  try {
    type = element_type(stored);
  } catch (const DataError& refusal) {
    attributes.values[name] = value_without_dtype(attribute, stored, refusal);
    return;
  }
  const std::size_t count = count_values(attribute);
  std::vector<std::string> texts;
  if (type->dtype == string_) {
    for (const std::string& text : read_lists(attribute, 1)) texts.push_back(as_utf8(text.c_str()));
  } else {
    const std::size_t itemsize = type->dtype.itemsize();
    std::string bytes(count * itemsize, '\0');
    if (count != 0) check(H5Aread(attribute, type->in_memory, bytes.data()));
    if (!type->dtype.is_text()) {
      attributes.add_numbers(name, type->dtype, std::as_bytes(std::span(bytes)));
    } else if (count <= 1 || itemsize == 1) {
      return attributes.add_text(name, bytes);
    }
    for (std::size_t i = 0; i < count && type->dtype.is_text(); ++i) {
      texts.push_back(as_utf8(bytes.substr(i * itemsize, itemsize).c_str()));
    }
  }
  Json& value = attributes.values[name];
  if (type->dtype.is_text()) value = count == 1 ? Json(texts.front()) : Json(texts);
  if (count > 1) nest_attribute(value, shape_of_space(Id(H5Aget_space(attribute))));
}

std::vector<std::string> attribute_names(hid_t object) {
  const Id properties(H5Iget_type(object) == H5I_DATASET ? H5Dget_create_plist(object)
                                                         : H5Gget_create_plist(object));
  unsigned order = 0;
  check(H5Pget_attr_creation_order(properties, &order));
  const auto note = [](hid_t, const char* name, const H5A_info_t*, void* names) {
    static_cast<std::vector<std::string>*>(names)->emplace_back(name);
    return 0;
  };
  std::vector<std::string> names;
  check(H5Aiterate2(object, order != 0 ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, nullptr,
                    note, &names));
  return names;
}

}  // namespace

TypedAttributes read_attributes(hid_t object) {
  const bool scale = is_scale(object);
  TypedAttributes attributes;
  for (const std::string& name : attribute_names(object)) {
    if (std::ranges::count(kBookkeepingAttributes, name) != 0) continue;
    if (scale && (name == "CLASS" || name == "NAME")) continue;
    add_attribute(attributes, object, name.c_str());
  }
  return attributes;
}

Json read_attribute(hid_t object, const char* name) {
  TypedAttributes attributes;
  if (check(H5Aexists(object, name)) > 0) add_attribute(attributes, object, name);
  return attributes.values.value(name, Json());
}

std::vector<std::string> read_lists(hid_t attribute, std::size_t itemsize) {
  const Device& device = device_of(attribute);
  const std::size_t step = device.addressing.reference_bytes();
  Bytes references(count_values(attribute) * step);
  if (references.empty()) return {};
  check(H5Aread(attribute, reference_type(device.addressing), references.data()));
  GlobalHeap heap(device, device.addressing);
  std::vector<std::string> lists;
  for (std::size_t at = 0; at < references.size(); at += step) {
    lists.emplace_back(as_text(heap.items(&references[at], itemsize)));
  }
  return lists;
}

std::size_t count_values(hid_t attribute) {
  const std::size_t count = check(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))));
  const std::size_t itemsize = std::max<std::size_t>(H5Tget_size(Id(H5Aget_type(attribute))), 1);
  if (count > kMaxJsonBytes / itemsize) {
    fail<DataError>("an attribute of {} values is past the limit of {} bytes", count,
                    kMaxJsonBytes);
  }
  return count;
}

}  // namespace chunkwise::internal::hdf5
