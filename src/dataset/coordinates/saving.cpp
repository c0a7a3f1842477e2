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

/// An array and its coordinates on their way into one group.
class DatasetSaving {
 public:
  DatasetSaving(Array array, Coordinates coordinates, std::string path, SaveOptions options)
      : array_(std::move(array)),
        coordinates_(std::move(coordinates)),
        path_(std::move(path)),
        options_(std::move(options)),
        name_(options_.name.substr(options_.name.rfind('/') + 1)),
        inner_(parent_key(options_.name)) {}

  void save_new(const std::string& attrs = "{}") const {
    std::vector<std::pair<std::string, Array>> members(coordinates_.arrays.begin(),
                                                       coordinates_.arrays.end());
    members.emplace_back(name_, array_);
    SaveOptions options = options_;
    options.name = inner_;
    options.attrs = attrs;
    save(members, path_, options);
  }

  void add_to_existing() const {
    const std::optional<Group> group = existing_group();
    std::vector<std::string> absent;
    for (const auto& [name, coordinate] : coordinates_.arrays) {
      if (!group || !group->contains(name)) {
        absent.push_back(name);
      } else if (!is_same(name, coordinate, group->array(name))) {
        replace(*group, name);
        return;
      }
    }
    array_.save(path_, options_);
    for (const std::string& name : absent) {
      coordinates_.arrays.at(name).save(
          path_, {.name = join_key(inner_, name), .format = options_.format});
    }
  }

 private:
  [[nodiscard]] bool is_same(const std::string& name, const Array& ours,
                             const Array& theirs) const {
    if (!coordinates_.is_grid_mapping(name)) return same_coordinate(ours, theirs);
    return projection_difference(ours.attrs(), theirs.attrs()).empty();
  }

  [[nodiscard]] std::optional<Group> existing_group() const {
    const Group root = open_group(path_, {.decode = false});
    if (inner_.empty()) return root;
    return root.contains(inner_) ? std::optional(root.group(inner_)) : std::nullopt;
  }

  /// Other arrays would be mislabelled, so only a group that holds none can get new coordinates.
  void replace(const Group& group, const std::string& differing) const {
    const bool has_others = std::ranges::any_of(group.names(), [&](const std::string& name) {
      return name != name_ && !coordinates_.arrays.contains(name);
    });
    if (has_others || !options_.overwrite) {
      fail<ValueError>(
          "the coordinate '{}' in {} is not that of the result; save to another path{}", differing,
          group.path(), has_others ? "" : ", or overwrite it");
    }
    save_new(typed_attrs(group).text());
  }

  Array array_;
  Coordinates coordinates_;
  std::string path_;
  SaveOptions options_;
  std::string name_;
  std::string inner_;
};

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
  const std::string name = named.name.substr(named.name.rfind('/') + 1);

  Coordinates coordinates = options.dims ? Coordinates() : find_coordinates(result, operands);
  coordinates.arrays.erase(name);
  std::erase(coordinates.auxiliary, name);
  Array array = labelled(result, coordinates, options);
  if (!is_netcdf) name_all_axes(array, name);
  named.dims.reset();
  named.attrs.reset();

  const DatasetSaving saving(array, coordinates, path, named);
  if (coordinates.arrays.empty()) {
    named.name = options.name;
    array.save(path, named);
  } else if (options.name.empty() || inspect(target).is_vacant()) {
    saving.save_new();
  } else {
    saving.add_to_existing();
  }
  notes.insert(notes.end(), coordinates.omissions.begin(), coordinates.omissions.end());
  return notes;
}

}  // namespace chunkwise
