// Gathers the arrays of a dataset from its sources.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "api/group_state.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "chunkwise/adapters.hpp"
#include "dataset/coordinates/surroundings.hpp"
#include "dataset/joining/joined.hpp"
#include "dataset/labelled/axes.hpp"
#include "format/conventions/grid_mapping.hpp"
#include "format/patterns.hpp"
#include "store/url.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// The arrays without which this one cannot be understood.
std::vector<std::string> needed_by(const std::string& name, const Array& array) {
  const std::string attrs = array.attrs();
  std::vector<std::string> names = array.dims();
  const auto add = [&](const std::vector<std::string>& more) {
    names.insert(names.end(), more.begin(), more.end());
  };
  if (names == Dims{name}) add({name + "_bnds", name + "_bounds"});
  add(cf_coordinate_names(attrs));
  add(arrays_named_by_terms(cf_text(attrs, "cell_measures")));
  add(arrays_named_by_terms(cf_text(attrs, "formula_terms")));
  for (const GridMapping& mapping : grid_mappings_in(attrs)) {
    add({mapping.name});
    add(mapping.coordinates);
  }
  return names;
}

void add_coordinates(DatasetState& dataset, const std::vector<Group>& scope) {
  std::vector<std::string> waiting = keys_of(dataset.arrays);
  std::set<std::string> seen(waiting.begin(), waiting.end());
  while (!waiting.empty()) {
    const std::string owner = std::move(waiting.back());
    waiting.pop_back();
    for (const std::string& name : needed_by(owner, dataset.arrays.at(owner))) {
      if (!seen.insert(name).second) continue;
      try {
        const std::optional<Array> array = array_named(scope, name);
        if (!array) continue;
        const auto extents = dataset.dimensions();
        // A group above may use the name for a dimension of another length.
        if (array->dims() == Dims{name} && extents.contains(name) &&
            extents.at(name) != array->size())
          continue;
        dataset.arrays.emplace(name, *array);
        waiting.push_back(name);
      } catch (const DataError& error) {
        dataset.notes.push_back(fmt::format("a coordinate is left out: {}", error.what()));
      }
    }
  }
}

[[noreturn]] void fail_unknown_variable(const Group& group, const std::string& name) {
  fail<KeyError>("{} has no variable '{}'; it has {}", without_secrets(group.path()), name,
                 listed(group.names()));
}

DatasetState dataset_of_array(const Array& array, const std::vector<Group>& scope,
                              const std::string& path, const std::vector<std::string>& variables) {
  DatasetState dataset;
  dataset.path = without_secrets(path);
  dataset.lone = last_part(trimmed(dataset.path, "/"));
  if (scope.empty()) dataset.lone = dataset.lone.substr(0, dataset.lone.find('.', 1));
  for (const std::string& name : variables) {
    if (name == dataset.lone) continue;
    fail<KeyError>("{} has no variable '{}'; it is the array {}", dataset.path, name, dataset.lone);
  }
  dataset.is_bare = true;
  dataset.asked = {dataset.lone};
  dataset.arrays.emplace(dataset.lone, array);
  if (!scope.empty()) dataset.attrs = typed_attrs(scope.front());
  add_coordinates(dataset, scope);
  return dataset;
}

DatasetState dataset_at(const std::vector<std::string>& paths, const DatasetOptions& options) {
  const OpenOptions reading{.decode = false, .missing = options.missing, .concat = options.concat};
  const bool joins = !options.concat.empty();
  const Group::Member member =
      joins ? open_joined(paths, {options.concat, Unpack::IfUnlike, missing_named(options.missing)})
            : open(paths.front(), reading);
  if (const auto* array = std::get_if<Array>(&member)) {
    return dataset_of_array(*array, groups_around(paths, reading), paths.front(),
                            options.variables);
  }
  std::vector<Group> scope{std::get<Group>(member)};
  if (!joins) {
    const std::vector<Group> around = groups_around(paths, reading);
    scope.insert(scope.end(), around.begin() + 1, around.end());
  }
  DatasetState dataset = dataset_of_group(scope, options.variables);
  dataset.path = without_secrets(paths.front());
  return dataset;
}

std::string dimension_to_join(const DatasetState& first) {
  const std::vector<std::string> dims = keys_of(first.dimensions());
  std::string time = time_among(first, dims);
  if (time.empty()) {
    // Each file may be one moment.
    std::vector<std::string> scalars;
    for (const auto& [name, array] : first.arrays) {
      if (array.ndim() == 0) scalars.push_back(name);
    }
    time = time_among(first, scalars);
  }
  if (!time.empty()) return time;
  fail<ValueError>("{} has no time to join along; name one of its dimensions with --concat: {}",
                   first.path, listed(dims));
}

std::vector<std::string> expanded(const std::vector<std::string>& sources) {
  std::vector<std::string> paths;
  for (const std::string& source : sources) {
    const bool is_web = source.starts_with("http://") || source.starts_with("https://");
    if (is_web || source.find_first_of("*?[") == std::string::npos) {
      paths.push_back(source);
    } else {
      std::ranges::copy(paths_matching(source), std::back_inserter(paths));
    }
  }
  return paths;
}

}  // namespace

DatasetState internal::dataset_of_group(const std::vector<Group>& scope,
                                        const std::vector<std::string>& variables) {
  const Group& group = scope.front();
  DatasetState dataset;
  dataset.path = without_secrets(group.path());
  dataset.attrs = typed_attrs(group);
  dataset.asked = {variables.begin(), variables.end()};
  if (dataset.asked.size() == 1) dataset.lone = variables.front();
  if (variables.empty()) dataset.tree = scope;
  for (const std::string& name : variables.empty() ? group.names() : variables) {
    if (name.find('/') != std::string::npos || !group.contains(name))
      fail_unknown_variable(group, name);
    const Group::Member member = group.member(name);
    if (std::holds_alternative<Group>(member) && variables.empty()) {
      dataset.groups.push_back(name);
    } else {
      dataset.arrays.emplace(name, expect_array(member));
    }
  }
  add_coordinates(dataset, scope);
  return dataset;
}

NetcdfHabits internal::habits_of(const std::map<std::string, Array>& arrays) {
  NetcdfHabits habits;
  for (const auto& [name, array] : arrays) {
    const std::string text = storage_of(array);
    const Json storage = parse_json(text.empty() ? "{}" : text);
    if (!storage.contains("unlimited")) continue;
    habits.unlimited.merge(storage["unlimited"].get<std::set<std::string>>());
    habits.places[name] = storage["place"].get<std::int64_t>();
  }
  return habits;
}

Dataset Dataset::open(const std::vector<std::string>& sources, const DatasetOptions& options) {
  const std::vector<std::string> paths = expanded(sources);
  if (paths.empty()) throw ValueError("a dataset needs a source");
  DatasetState dataset = dataset_at({paths.front()}, {options.variables, "", options.missing});
  NetcdfHabits habits = habits_of(dataset.arrays);
  DatasetOptions joining = options;
  joining.concat = internal::dimension_to_join(sources.front(), options.concat);
  if (paths.size() > 1 || !joining.concat.empty()) {
    if (joining.concat.empty()) joining.concat = dimension_to_join(dataset);
    dataset = dataset_at(paths, joining);
    if (paths.size() > 1) dataset.path += " with the other sources";
  }
  dataset.habits = std::move(habits);
  return std::move(dataset).handle();
}

}  // namespace chunkwise
