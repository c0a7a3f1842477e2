#include "dataset/labelled/state.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/creation.hpp"
#include "dataset/labelled/axes.hpp"
#include "format/conventions/grid_mapping.hpp"
#include "format/conventions/quantities.hpp"
#include "lang/dates.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

const Array& array_in(const DatasetState& state, const std::string& name) {
  const auto found = state.arrays.find(name);
  if (found != state.arrays.end()) return found->second;
  fail<KeyError>("{} has no variable '{}'; it has {}", state.path, name,
                 listed(keys_of(state.arrays)));
}

void forget_name(Json& attrs, const std::string& name) {
  for (const char* key : {"coordinates", "ancillary_variables", "bounds", "climatology"}) {
    std::istringstream text(text_attribute(attrs, key));
    std::vector<std::string> names(std::istream_iterator<std::string>(text), {});
    if (std::erase(names, name) != 0) {
      set_text_attribute(attrs, key, fmt::to_string(fmt::join(names, " ")));
    }
  }
  for (const char* key : {"cell_measures", "formula_terms"}) {
    if (std::ranges::count(arrays_named_by_terms(text_attribute(attrs, key)), name) != 0) {
      attrs.erase(key);
    }
  }
}

template <class T>
std::vector<T> picked(const std::vector<T>& values, const std::vector<std::int64_t>& kept) {
  std::vector<T> result;
  result.reserve(kept.size());
  for (const std::int64_t position : kept) result.push_back(values[position]);
  return result;
}

}  // namespace

Dataset DatasetState::handle() && {
  return Dataset(std::make_shared<const DatasetState>(std::move(*this)));
}

Array DatasetState::decoded(const std::string& name) const {
  return cf_decode(array_in(*this, name));
}

Array DatasetState::coordinate(const std::string& name) const {
  return dates_as_numbers(decoded(name));
}

bool DatasetState::has_coordinate(const std::string& dimension) const {
  return arrays.contains(dimension) && arrays.at(dimension).dims() == Dims{dimension};
}

std::string DatasetState::bounds_of(const std::string& name, bool may_repeat) const {
  const Array& array = arrays.at(name);
  const Json own = parse_json(array.attrs());
  // xarray and others often lose the attribute, and leave the bounds under their usual name.
  for (const std::string& edges :
       {text_attribute(own, "bounds"), text_attribute(own, "climatology"), name + "_bnds",
        name + "_bounds"}) {
    const auto found = arrays.find(edges);
    if (found == arrays.end()) continue;
    const int before = found->second.ndim() - array.ndim() - 1;
    if (before < 0 || (before > 0 && !may_repeat)) continue;
    Shape shape = found->second.shape();
    shape.pop_back();
    shape.erase(shape.begin(), shape.begin() + before);
    if (shape == array.shape()) return edges;
  }
  return "";
}

std::map<std::string, std::int64_t> DatasetState::dimensions() const {
  std::map<std::string, std::int64_t> extents;
  for (const auto& [name, array] : arrays) {
    const Dims dims = array.dims();
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (!dims[axis].empty()) extents.emplace(dims[axis], array.shape()[axis]);
    }
  }
  return extents;
}

std::set<std::string> DatasetState::coordinate_names() const {
  std::set<std::string> names;
  const auto add = [&](const std::vector<std::string>& more) {
    names.insert(more.begin(), more.end());
  };
  add(cf_coordinate_names(attrs.json));
  for (const auto& [name, array] : arrays) {
    const std::string own = array.attrs();
    add(cf_coordinate_names(own));
    add(arrays_named_by_terms(cf_text(own, "cell_measures")));
    for (const GridMapping& mapping : grid_mappings_in(own)) names.insert(mapping.name);
    if (cf_text(own, "cf_role").ends_with("_connectivity")) names.insert(name);
    if (has_coordinate(name)) add({name, bounds_of(name)});
  }
  std::erase_if(names, [&](const std::string& name) { return !arrays.contains(name); });
  return names;
}

void DatasetState::check_dimension(const std::string& name) const {
  const auto known = dimensions();
  if (known.contains(name)) return;
  fail<ValueError>("{} has no dimension '{}'; it has {}", path, name, listed(keys_of(known)));
}

void DatasetState::take(const std::string& dimension, const std::vector<std::int64_t>& kept) {
  const std::int64_t extent = dimensions().at(dimension);
  IndexList::Builder builder;
  for (const std::int64_t position : kept) builder.add(position);
  const IndexList indices = builder.build();
  if (indices == IndexList(Run{0, 1, extent})) return;

  if (has_coordinate(dimension) &&
      globe_axis_of(dimension, arrays.at(dimension)) != GlobeAxis::None) {
    cell_sizes[dimension] = picked(cell_sizes_along(*this, dimension), kept);
  }
  positions[dimension] = positions.contains(dimension) ? picked(positions[dimension], kept) : kept;
  tree.clear();
  for (auto& [name, array] : arrays) {
    const Dims dims = array.dims();
    for (int axis = 0; axis < std::ssize(dims); ++axis) {
      if (dims[axis] != dimension) continue;
      if (array.shape()[axis] != extent) {
        fail<ValueError>("in {}, the dimension '{}' has the length {}, but {} in '{}'", path,
                         dimension, extent, array.shape()[axis], name);
      }
      array = ArrayState::of(array).view(IndexMap::along(array.shape(), axis, indices), dims);
      array = with_attrs(array, [](Json& own) { own.erase("actual_range"); });
    }
  }
}

void DatasetState::erase(const std::string& name) {
  if (arrays.erase(name) == 0) return;
  tree.clear();
  for (auto& entry : arrays) {
    if (entry.second.attrs().find(name) == std::string::npos) continue;
    entry.second = with_attrs(entry.second, [&](Json& own) { forget_name(own, name); });
  }
  Json own = parse_json(attrs.json);
  forget_name(own, name);
  attrs.json = dump_json(own);
}

std::vector<std::string> internal::arrays_named_by_terms(const std::string& text,
                                                         const std::string& term) {
  std::vector<std::string> names;
  std::istringstream words(text);
  std::string key;
  for (std::string name; std::getline(words >> std::ws, key, ':') >> name;) {
    if (term.empty() || key == term) names.push_back(name);
  }
  return names;
}

Array internal::with_attrs(const Array& array, const std::function<void(Json&)>& edit) {
  Json attrs = parse_json(array.attrs());
  const std::string before = dump_json(attrs);
  edit(attrs);
  const std::string after = dump_json(attrs);
  if (after == before) return array;
  Array view = array[{ellipsis}];
  view.set_attrs(after);
  return view;
}

std::string internal::listed(const std::vector<std::string>& names) {
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

Array cf_decode(const Array& stored) {
  const std::optional<CfDecoding> decoding = cf_decoding(typed_attrs(stored), stored.dtype());
  if (!decoding) return stored;
  return make_array(decoded_as(node_of(stored), decoding, decoding->dtype), stored.dims(),
                    decoding->remaining_attrs);
}

Dataset::Dataset(std::shared_ptr<const DatasetState> state) : state_(std::move(state)) {}

std::vector<std::string> Dataset::names() const { return keys_of(state_->arrays); }

std::vector<std::string> Dataset::variables() const {
  if (!state_->asked.empty()) return {state_->asked.begin(), state_->asked.end()};
  std::vector<std::string> all = names();
  const std::set<std::string> coordinates = state_->coordinate_names();
  std::erase_if(all, [&](const std::string& name) { return coordinates.contains(name); });
  return all;
}

std::string Dataset::attrs() const { return state_->attrs.json; }

Array Dataset::array(const std::string& name, bool decode) const {
  return decode ? state_->decoded(name) : array_in(*state_, name);
}

Array Dataset::positions(const std::string& dimension) const {
  state_->check_dimension(dimension);
  const auto found = state_->positions.find(dimension);
  if (found == state_->positions.end()) return arange(state_->dimensions().at(dimension));
  return asarray(found->second, {std::ssize(found->second)});
}

std::vector<std::string> Dataset::notes() const {
  std::vector<std::string> notes = state_->notes;
  if (state_->tree.empty() && !state_->groups.empty()) {
    notes.push_back(fmt::format("the groups {} are left out; each can be a source, as {}/{}",
                                listed(state_->groups), state_->path, state_->groups.front()));
  }
  return notes;
}

}  // namespace chunkwise
