#include "format/netcdf/writing/dimension_plan.hpp"

#include <hdf5_hl.h>

#include <algorithm>
#include <stdexcept>

#include "base/fail.hpp"
#include "format/netcdf/conventions.hpp"
#include "format/netcdf/hdf5/attributes.hpp"
#include "format/netcdf/hdf5/links.hpp"
#include "format/netcdf/hdf5/scales.hpp"
#include "format/netcdf/writing/attributes.hpp"
#include "format/netcdf/writing/names.hpp"
#include "store/store.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

/// netCDF numbers the dimensions of the whole file, and those that lack a number as it meets them.
std::set<int> ids_in_use(hid_t root) {
  std::set<int> ids;
  int scales = 0;
  for (const haddr_t address : datasets_in(root)) {
    const Id dataset(H5Oopen_by_addr(root, address));
    if (!is_scale(dataset)) continue;
    ++scales;
    const Json id = read_attribute(dataset, kDimensionId);
    if (id.is_number_integer()) ids.insert(id.get<int>());
  }
  if (std::ssize(ids) < scales) {
    const int end = scales + (ids.empty() ? 0 : std::clamp(*ids.rbegin(), 0, 1 << 20));
    for (int id = 0; id < end; ++id) ids.insert(id);
  }
  return ids;
}

void mark_bare(hid_t scale, std::int64_t length) {
  check(H5DSset_scale(scale, fmt::format("{}{:10}", kBareDimension, length).c_str()));
}

Id make_bare_scale(const OutputFile& file, std::int64_t length, bool unlimited) {
  const Id properties = creation_properties(H5P_DATASET_CREATE);
  const hsize_t extent = length;
  const hsize_t most = unlimited ? H5S_UNLIMITED : extent;
  const hsize_t one = 1;
  if (unlimited) check(H5Pset_chunk(properties, 1, &one));
  return file.make_unnamed(H5T_IEEE_F32BE, Id(H5Screate_simple(1, &extent, &most)), properties);
}

/// The variable's half of its ties to the scales of its axes.
void write_scales(hid_t dataset, std::vector<haddr_t> scales) {
  std::vector<hvl_t> lists;
  lists.reserve(scales.size());
  for (haddr_t& scale : scales) lists.push_back({1, &scale});
  write_raw_attribute(dataset, kScaleList, Id(H5Tvlen_create(H5T_STD_REF_OBJ)),
                      make_space({std::ssize(lists)}), lists.data());
}

/// The scale's half. H5DSattach_scale would write the whole list again for each variable.
void add_references(hid_t scale, const std::vector<ScaleReference>& added) {
  std::vector<ScaleReference> all = references_of(scale);
  all.insert(all.end(), added.begin(), added.end());
  if (check(H5Aexists(scale, kReferenceList)) > 0) check(H5Adelete(scale, kReferenceList));
  write_raw_attribute(scale, kReferenceList, scale_reference_type(), make_space({std::ssize(all)}),
                      all.data());
}

}  // namespace

std::vector<std::string> complete_dims(std::vector<std::string> dims, const Coords& shape) {
  dims.resize(shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::string name = dims[axis];
    // xarray does not take one dimension twice.
    for (int repeat = 1; dims[axis].empty(); ++repeat) {
      name = fmt::format("{}{}", kAnonymousDimension, shape[axis]);
      if (repeat > 1) name += fmt::format("_{}", repeat);
      if (std::ranges::count(dims, name) == 0) dims[axis] = name;
    }
    check_netcdf_name(name, "a dimension");
  }
  return dims;
}

void remove_member(hid_t group, const std::string& link) {
  const Id object = follow_link(group, link);
  H5L_info_t link_info{};
  H5O_info_t info{};
  check(H5Lget_info(group, link.c_str(), &link_info, H5P_DEFAULT));
  check(H5Oget_info2(object, &info, H5O_INFO_BASIC));
  // Under another name it lives on, with its dimensions.
  if (link_info.type == H5L_TYPE_HARD && info.rc == 1) {
    if (is_scale(object) && !uses_of(object).empty()) {
      if (check(H5Aexists(object, "NAME")) > 0) check(H5Adelete(object, "NAME"));
      return mark_bare(object, length_of(object));
    }
    for (const haddr_t address : datasets_in(object)) {
      const Id dataset(H5Oopen_by_addr(group, address));
      const std::vector<haddr_t> scales = attached_scales(dataset);
      for (unsigned axis = 0; axis < scales.size(); ++axis) {
        if (scales[axis] == 0) continue;
        check(H5DSdetach_scale(dataset, Id(H5Oopen_by_addr(group, scales[axis])), axis));
      }
    }
  }
  check(H5Ldelete(group, link.c_str(), H5P_DEFAULT));
}

Id DimensionPlan::visible_scale(std::string group, const std::string& name) const {
  for (;; group = parent_key(group)) {
    if (const Id holder = file_.group(group); has_link(holder, name)) {
      if (Id object = follow_link(holder, name); is_scale(object)) return object;
    }
    if (group.empty()) return {};
  }
}

bool DimensionPlan::want(const Wanted& dimension) {
  const auto refuse = [&](std::int64_t other) {
    fail<ValueError>("the dimension '{}' of {} cannot have both the lengths {} and {}",
                     dimension.name, join_key(file_.path(), dimension.group), other,
                     dimension.length);
  };
  const auto [place, is_new] =
      places_.try_emplace(join_key(dimension.group, dimension.name), wanted_.size());
  if (!is_new) {
    Wanted& known = wanted_[place->second];
    if (known.length != dimension.length) refuse(known.length);
    if (dimension.coordinate) known.coordinate = dimension.coordinate;
    return known.unlimited;
  }
  wanted_.push_back(dimension);
  if (const Id group = file_.group(dimension.group); has_link(group, dimension.name)) {
    const Id old = follow_link(group, dimension.name);
    if (!is_scale(old)) {
      fail<ValueError>("a dimension cannot be called '{}', as a member of {} is", dimension.name,
                       join_key(file_.path(), dimension.group));
    }
    if (length_of(old) != dimension.length) {
      if (!is_bare_dimension(old) || !uses_of(old).empty()) refuse(length_of(old));
      check(H5Ldelete(group, dimension.name.c_str(), H5P_DEFAULT));
    }
  }
  const Id scale = visible_scale(dimension.group, dimension.name);
  const bool exists = scale >= 0 && length_of(scale) == dimension.length;
  const bool grows = exists ? is_unlimited(scale) : habits_.unlimited.contains(dimension.name);
  return wanted_.back().unlimited = dimension.length == 0 || grows;
}

std::vector<bool> DimensionPlan::add(const std::shared_ptr<NewVariable>& variable) {
  std::vector<bool> unlimited;
  for (int axis = 0; axis < variable->shape.size(); ++axis) {
    unlimited.push_back(want({variable->group, variable->dims[axis], variable->shape[axis],
                              variable->is_coordinate() ? variable : nullptr}));
  }
  variables_.push_back(variable);
  return unlimited;
}

void DimensionPlan::make(const Wanted& dimension, std::set<int>& ids) {
  const Id group = file_.group(dimension.group);
  const Id old = visible_scale(dimension.group, dimension.name);
  if (!dimension.coordinate && old >= 0 && length_of(old) == dimension.length) return;

  while (ids.contains(least_free_id_)) ++least_free_id_;
  int id = least_free_id_;
  std::vector<ScaleUse> uses;
  // A coordinate variable takes the place of a bare dimension.
  if (has_link(group, dimension.name)) {
    if (!is_bare_dimension(follow_link(group, dimension.name))) {
      fail<ValueError>("a dimension cannot be called '{}', as a member of {} is", dimension.name,
                       join_key(file_.path(), dimension.group));
    }
    const Json old_id = read_attribute(old, kDimensionId);
    if (old_id.is_number_integer()) id = old_id.get<int>();
    uses = uses_of(old);
    for (const auto& [dataset, axis] : uses) check(H5DSdetach_scale(dataset, old, axis));
    check(H5Ldelete(group, dimension.name.c_str(), H5P_DEFAULT));
  }
  const Id scale = dimension.coordinate
                       ? Id(H5Oopen_by_addr(group, dimension.coordinate->address))
                       : make_bare_scale(file_, dimension.length, dimension.unlimited);
  const std::string key = join_key(dimension.group, dimension.name);
  file_.name(address_of(scale), key);
  if (dimension.coordinate) {
    dimension.coordinate->key = key;
    check(H5DSset_scale(scale, dimension.name.c_str()));
  } else {
    mark_bare(scale, dimension.length);
  }
  write_raw_attribute(scale, kDimensionId, H5T_NATIVE_INT, make_space({}), &id);
  ids.insert(id);
  for (const auto& [dataset, axis] : uses) check(H5DSattach_scale(dataset, scale, axis));
}

void DimensionPlan::commit() {
  if (!std::ranges::all_of(variables_, &NewVariable::complete)) {
    throw std::logic_error("the draft is not complete");
  }
  // A group's key is a prefix of those below it.
  std::ranges::stable_sort(wanted_, {}, &Wanted::group);
  std::set<int> ids = ids_in_use(file_.group(""));
  for (const Wanted& dimension : wanted_) make(dimension, ids);

  std::ranges::stable_sort(variables_, {}, [&](const std::shared_ptr<NewVariable>& variable) {
    const auto found = habits_.places.find(variable->name);
    return found != habits_.places.end() ? found->second : INT64_MAX;
  });
  std::map<haddr_t, std::vector<ScaleReference>> references;
  for (const std::shared_ptr<NewVariable>& variable : variables_) {
    if (variable->is_coordinate()) continue;
    const Id group = file_.group(variable->group);
    const std::string_view prefix = has_link(group, variable->name) ? kNonCoordinatePrefix : "";
    variable->key = join_key(variable->group, std::string(prefix) + variable->name);
    file_.name(variable->address, variable->key);
    std::vector<haddr_t> scales;
    for (int axis = 0; axis < variable->shape.size(); ++axis) {
      scales.push_back(address_of(visible_scale(variable->group, variable->dims[axis])));
      references[scales.back()].push_back({variable->address, axis});
    }
    if (!scales.empty()) write_scales(Id(H5Oopen_by_addr(group, variable->address)), scales);
  }
  for (const auto& [scale, added] : references) {
    add_references(Id(H5Oopen_by_addr(file_.group(""), scale)), added);
  }
}

}  // namespace chunkwise::internal::hdf5
