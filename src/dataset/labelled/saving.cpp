// Saves datasets, and the results of expressions with their coordinates.

#include "api/saving.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "api/group_state.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "dataset/coordinates/coordinates.hpp"
#include "dataset/labelled/annotating.hpp"
#include "format/formats.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// What a variable is called in netCDF if it was given as a bare array, and no name is.
constexpr const char* kNameless = "data";

/// xarray opens no Zarr group in which an axis has no name.
Array with_all_axes_named(const Array& array, const std::string& name) {
  Dims dims = array.dims();
  dims.resize(array.ndim());
  if (std::ranges::count(dims, "") == 0) return array;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis].empty()) dims[axis] = fmt::format("{}_dim_{}", name, axis);
  }
  Array view = array[{ellipsis}];
  view.set_dims(dims);
  return view;
}

std::string_view format_of(const std::string& path, const SaveOptions& options) {
  return format_to_write(locate(path), options.format).name;
}

/// Whether an array that is saved so stays one, and gets no group for its coordinates.
bool stays_bare(const std::string& path, const SaveOptions& options) {
  return options.name.empty() && format_of(path, options) != "netcdf";
}

class DatasetSave {
 public:
  /// With `is_copy`, arrays keep the partition of their sources.
  DatasetSave(DatasetState dataset, std::string path, SaveOptions options, bool is_copy)
      : dataset_(std::move(dataset)),
        path_(std::move(path)),
        options_(std::move(options)),
        is_copy_(is_copy) {
    executor_.begin_draft = [habits = dataset_.habits](const std::string& target,
                                                       const DraftOptions& asked) {
      std::unique_ptr<Draft> draft = begin_draft(target, asked);
      if (auto* netcdf = dynamic_cast<KeepsNetcdfHabits*>(draft.get())) netcdf->keep(habits);
      return draft;
    };
  }

  void save(const std::vector<std::string>& variables, const Annotations& annotations) {
    const std::string_view format = format_of(path_, options_);
    const bool holds_one_array = format == "npy" || format.starts_with("b2nd");
    if (holds_one_array && variables.size() != 1) {
      fail<ValueError>("{} can hold one array; choose it with --var from {}", path_,
                       listed(variables));
    }
    if (holds_one_array || (dataset_.is_bare && stays_bare(path_, options_))) {
      return save_bare(variables.front(), annotations);
    }
    if (!dataset_.lone.empty() && (dataset_.is_bare || !options_.name.empty())) {
      return save_lone(format == "netcdf", annotations);
    }
    // The groups within can be saved only along with the arrays as they are stored.
    if (std::ranges::any_of(annotations.attrs,
                            [](const std::string& text) { return !text.starts_with(':'); })) {
      if (!dataset_.tree.empty() && !dataset_.groups.empty()) {
        fail<ValueError>(
            "{} holds groups, so the attributes of its variables can be set only with --var",
            dataset_.path);
      }
      dataset_.tree.clear();
    }
    annotate(dataset_, variables, annotations);
    save_new_group(options_.name);
  }

 private:
  void save_bare(const std::string& name, const Annotations& annotations) {
    for (const std::string& text : annotations.attrs) {
      if (!text.starts_with(':')) continue;
      fail<ValueError>("'{}' is for a dataset, and {} will be one array; give it a --name", text,
                       path_);
    }
    annotate(dataset_, {name}, {annotations.attrs});
    save_with(executor_, dataset_.arrays.at(name), path_, options_, is_copy_);
  }

  /// `options_.name` is the key of the variable, and its coordinates go into the same group.
  void save_lone(bool is_netcdf, const Annotations& annotations) {
    const std::string name = options_.name.empty() ? kNameless : last_part(options_.name);
    if (name != dataset_.lone) {
      dataset_.erase(name);
      auto entry = dataset_.arrays.extract(dataset_.lone);
      entry.key() = dataset_.lone = name;
      dataset_.arrays.insert(std::move(entry));
    }
    if (!is_netcdf) dataset_.arrays.at(name) = with_all_axes_named(dataset_.arrays.at(name), name);
    dataset_.tree.clear();
    annotate(dataset_, {name}, annotations);
    if (options_.name.empty() || inspect(locate(path_)).is_vacant())
      return save_new_group(parent_key(options_.name));
    for (const std::string& text : annotations.attrs) {
      if (!text.starts_with(':')) continue;
      fail<ValueError>("'{}' is for a new dataset, and {} keeps its own attributes", text, path_);
    }
    if (dataset_.arrays.size() == 1) {
      save_with(executor_, dataset_.arrays.at(name), path_, options_, is_copy_);
    } else {
      add_to_existing();
    }
  }

  void save_new_group(const std::string& key) {
    SaveOptions options = options_;
    options.name = key;
    if (!options.attrs) options.attrs = dataset_.attrs.text();
    if (dataset_.tree.empty()) {
      save_with(executor_,
                std::vector<std::pair<std::string, Array>>(dataset_.arrays.begin(),
                                                           dataset_.arrays.end()),
                path_, options, is_copy_);
    } else {
      save_with(executor_, dataset_.tree.front(), path_, options, is_copy_);
    }
  }

  void add_to_existing() {
    const std::string inner = parent_key(options_.name);
    std::optional<Group> group = open_group(path_, {.decode = false});
    if (!inner.empty()) {
      group = group->contains(inner) ? std::optional(group->group(inner)) : std::nullopt;
    }
    std::map<std::string, Array> absent = dataset_.arrays;
    absent.erase(dataset_.lone);
    for (const auto& [name, ours] : dataset_.arrays) {
      if (name == dataset_.lone || !group || !group->contains(name)) continue;
      absent.erase(name);
      const Array theirs = group->array(name);
      const bool is_same = describes_projection(ours.attrs())
                               ? projection_difference(ours.attrs(), theirs.attrs()).empty()
                               : same_coordinate(ours, theirs);
      if (!is_same) return replace_existing(*group, name);
    }
    save_with(executor_, dataset_.arrays.at(dataset_.lone), path_, options_, is_copy_);
    for (const auto& [name, coordinate] : absent) {
      save_with(executor_, coordinate, path_,
                {.name = join_key(inner, name), .format = options_.format});
    }
  }

  /// Other arrays would be mislabelled, so only a group that holds none can get new coordinates.
  void replace_existing(const Group& group, const std::string& differing) {
    const bool has_others = std::ranges::any_of(group.names(), [&](const std::string& member) {
      return !dataset_.arrays.contains(member);
    });
    if (has_others || !options_.overwrite) {
      fail<ValueError>(
          "the coordinate '{}' in {} is not that of the result; save to another path{}", differing,
          group.path(), has_others ? "" : ", or overwrite it");
    }
    Attrs kept = typed_attrs(group);
    Json attrs = parse_json(kept.json);
    attrs.update(parse_json(dataset_.attrs.json));
    dataset_.attrs = kept.replaced_by({dump_json(attrs), dataset_.attrs.types});
    save_new_group(parent_key(options_.name));
  }

  DatasetState dataset_;
  std::string path_;
  SaveOptions options_;
  bool is_copy_;
  Executor executor_;
};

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

}  // namespace

void Dataset::save(const std::string& path, const SaveOptions& options,
                   const Annotations& annotations) const {
  DatasetSave(*state_, path, options, true).save(variables(), annotations);
}

std::vector<std::string> save_with_coordinates(const Array& result,
                                               const std::vector<OpenedArray>& operands,
                                               const std::string& path, const SaveOptions& options,
                                               const Annotations& annotations) {
  std::vector<std::string> notes = compare_coordinates(result, operands);
  const bool is_bare = stays_bare(path, options);
  const Coordinates coordinates =
      is_bare || options.dims ? Coordinates() : find_coordinates(result, operands);
  DatasetState dataset;
  dataset.is_bare = true;
  dataset.lone = options.name.empty() ? kNameless : last_part(options.name);
  dataset.attrs = coordinates.group_attrs;
  dataset.habits.unlimited = coordinates.unlimited;
  // The result goes in under no name at first, so that it forgets a coordinate of its own name.
  dataset.arrays = coordinates.arrays;
  dataset.arrays.emplace("", labelled(result, coordinates, options));
  dataset.erase(dataset.lone);
  dataset.arrays.emplace(dataset.lone, dataset.arrays.extract("").mapped());

  SaveOptions rest = options;
  rest.dims.reset();
  rest.attrs.reset();
  const std::vector variables{dataset.lone};
  DatasetSave(std::move(dataset), path, rest, false).save(variables, annotations);
  notes.insert(notes.end(), coordinates.omissions.begin(), coordinates.omissions.end());
  return notes;
}

}  // namespace chunkwise
