#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/group_state.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "codec/json.hpp"
#include "dataset/coordinates/coordinates.hpp"
#include "format/attributes.hpp"
#include "format/formats.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// `result` with attributes that name its coordinates.
Array labelled(const Array& result, const Coordinates& coordinates, const SaveOptions& options) {
  Json attrs = parse_json(Attrs::parse(options.attrs.value_or(result.attrs())).text());
  if (!coordinates.arrays.empty()) {
    attrs.erase("coordinates");
    if (!coordinates.auxiliary.empty()) {
      attrs["coordinates"] = fmt::format("{}", fmt::join(coordinates.auxiliary, " "));
    }
    if (!coordinates.grid_mappings.empty()) {
      attrs["grid_mapping"] = grid_mapping_text(coordinates.grid_mappings);
    }
  }
  // A view keeps the fill value, and has labels of its own.
  Array array = result[{ellipsis}];
  array.set_attrs(dump_json(attrs));
  if (options.dims) array.set_dims(*options.dims);
  return array;
}

/// xarray opens no Zarr group in which an axis has no name.
void name_all_axes(Array& array, const std::string& name) {
  Dims dims = array.dims();
  dims.resize(array.ndim());
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis].empty()) dims[axis] = fmt::format("{}_dim_{}", name, axis);
  }
  array.set_dims(dims);
}

// In these, `options.name` is the key of the array, and its coordinates go into the same group.

/// Makes that group, with the attributes `attrs`.
void save_new_group(const Array& array, const Coordinates& coordinates, const std::string& path,
                    SaveOptions options, const std::string& attrs) {
  std::vector<std::pair<std::string, Array>> members(coordinates.arrays.begin(),
                                                     coordinates.arrays.end());
  members.emplace_back(last_part(options.name), array);
  options.name = parent_key(options.name);
  options.attrs = attrs;
  save(members, path, options);
}

void add_to_dataset(const Array& array, const Coordinates& coordinates, const std::string& path,
                    const SaveOptions& options) {
  const std::string inner = parent_key(options.name);
  std::optional<Group> group = open_group(path, {.decode = false});
  if (!inner.empty()) {
    group = group->contains(inner) ? std::optional(group->group(inner)) : std::nullopt;
  }
  std::map<std::string, Array> absent = coordinates.arrays;
  for (const auto& [name, ours] : coordinates.arrays) {
    if (!group || !group->contains(name)) continue;
    absent.erase(name);
    const Array theirs = group->array(name);
    const bool is_same = coordinates.is_grid_mapping(name)
                             ? projection_difference(ours.attrs(), theirs.attrs()).empty()
                             : same_coordinate(ours, theirs);
    if (is_same) continue;
    // Other arrays would be mislabelled, so only a group that holds none can get new coordinates.
    const bool has_others = std::ranges::any_of(group->names(), [&](const std::string& member) {
      return member != last_part(options.name) && !coordinates.arrays.contains(member);
    });
    if (has_others || !options.overwrite) {
      fail<ValueError>(
          "the coordinate '{}' in {} is not that of the result; save to another path{}", name,
          group->path(), has_others ? "" : ", or overwrite it");
    }
    return save_new_group(array, coordinates, path, options, typed_attrs(*group).text());
  }
  array.save(path, options);
  for (const auto& [name, coordinate] : absent) {
    coordinate.save(path, {.name = join_key(inner, name), .format = options.format});
  }
}

}  // namespace

std::vector<std::string> save_with_coordinates(const Array& result,
                                               const std::vector<OpenedArray>& operands,
                                               const std::string& path,
                                               const SaveOptions& options) {
  std::vector<std::string> notes = compare_coordinates(result, operands);
  const Location target = locate(path);
  const bool is_netcdf = format_to_write(target, options.format).name == "netcdf";
  if (options.name.empty() && !is_netcdf) {
    result.save(path, options);
    return notes;
  }
  SaveOptions named = options;
  if (named.name.empty()) named.name = "data";
  const std::string name = last_part(named.name);

  Coordinates coordinates = options.dims ? Coordinates() : find_coordinates(result, operands);
  coordinates.arrays.erase(name);
  std::erase(coordinates.auxiliary, name);
  Array array = labelled(result, coordinates, options);
  if (!is_netcdf) name_all_axes(array, name);
  named.dims.reset();
  named.attrs.reset();

  if (coordinates.arrays.empty()) {
    named.name = options.name;
    array.save(path, named);
  } else if (options.name.empty() || inspect(target).is_vacant()) {
    save_new_group(array, coordinates, path, named, "{}");
  } else {
    add_to_dataset(array, coordinates, path, named);
  }
  notes.insert(notes.end(), coordinates.omissions.begin(), coordinates.omissions.end());
  return notes;
}

}  // namespace chunkwise
