// Cuts a dataset down to what conditions on its labels and positions select.

#include <nlohmann/json.hpp>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "dataset/labelled/axes.hpp"
#include "dataset/labelled/conditions.hpp"
#include "format/conventions/quantities.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

std::vector<Condition> parsed(const std::vector<std::string>& texts) {
  std::vector<Condition> conditions;
  for (const std::string& text : texts) {
    Condition condition = Condition::parse(text);
    if (std::ranges::count(conditions, condition.name, &Condition::name) != 0) {
      fail<ValueError>("'{}' is selected twice; list its values once, with commas between them",
                       condition.name);
    }
    conditions.push_back(std::move(condition));
  }
  return conditions;
}

/// Adds `turns` to a longitude and to its bounds.
void turn_longitudes(DatasetState& dataset, const std::string& name,
                     const std::vector<double>& turns) {
  for (const std::string& turned : {name, dataset.bounds_of(name, true)}) {
    if (turned.empty()) continue;
    const Array old = dataset.decoded(turned);
    Shape shape(old.ndim(), 1);
    shape[std::max(old.ndim() - 2, 0)] = std::ssize(turns);
    const DType dtype = old.dtype().is_float() ? old.dtype() : promote_types(old.dtype(), int16);
    Json attrs = parse_json(old.attrs());
    forget_values(attrs);
    dataset.arrays.at(turned) =
        make_array(node_of((old + asarray(turns, shape)).astype(dtype)), old.dims(),
                   typed_attrs(old).replaced_by({dump_json(attrs)}));
  }
  dataset.tree.clear();
}

/// Positions keep their order, unless longitudes wrap: those are sorted by their new labels.
void keep_matches(DatasetState& dataset, const Matches& matches, const std::string& dimension) {
  std::vector<std::int64_t> kept;
  for (std::int64_t i = 0; i < std::ssize(matches.chosen); ++i) {
    if (matches.chosen[i]) kept.push_back(i);
  }
  const bool wraps = std::ranges::any_of(matches.turns, [](double turn) { return turn != 0; });
  if (!wraps || matches.coordinate != dimension) return dataset.take(dimension, kept);
  const std::vector<double> labels = dataset.decoded(dimension).to_vector<double>();
  const double direction = std::ranges::is_sorted(labels, std::greater()) ? -1 : 1;
  std::ranges::stable_sort(
      kept, {}, [&](std::int64_t i) { return direction * (labels[i] + matches.turns[i]); });
  std::vector<double> turns;
  turns.reserve(kept.size());
  for (const std::int64_t i : kept) turns.push_back(matches.turns[i]);
  dataset.take(dimension, kept);
  turn_longitudes(dataset, dimension, turns);
}

/// On a curvilinear grid, the least box of positions that holds each cell which meets them all.
void keep_box(DatasetState& dataset, const std::vector<Condition>& conditions) {
  const Array first = dataset.arrays.at(conditions.front().name);
  std::vector<bool> chosen(first.size(), true);
  for (const Condition& condition : conditions) {
    if (dataset.arrays.at(condition.name).dims() != first.dims()) {
      fail<ValueError>("'{}' and '{}' lie on different grids; select by one at a time",
                       conditions.front().name, condition.name);
    }
    const Matches matches = match_labels(dataset, condition, false);
    for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = chosen[i] && matches.chosen[i];
  }
  if (std::ranges::count(chosen, true) == 0) {
    fail<ValueError>("no cell of {} meets all the conditions at once", dataset.path);
  }
  std::int64_t stride = first.size();
  for (int axis = 0; axis < first.ndim(); ++axis) {
    const std::int64_t extent = first.shape()[axis];
    stride /= extent;
    std::int64_t low = extent;
    std::int64_t high = 0;
    for (std::int64_t i = 0; i < std::ssize(chosen); ++i) {
      if (!chosen[i]) continue;
      low = std::min(low, i / stride % extent);
      high = std::max(high, i / stride % extent);
    }
    std::vector<std::int64_t> kept(high - low + 1);
    std::iota(kept.begin(), kept.end(), low);
    dataset.take(first.dims()[axis], kept);
  }
}

void select_labels(DatasetState& dataset, const std::vector<Condition>& conditions, bool nearest) {
  std::vector<Condition> on_maps;
  for (const Condition& condition : conditions) {
    if (const auto found = dataset.arrays.find(condition.name); found != dataset.arrays.end()) {
      const Array& array = found->second;
      if (nearest && array.ndim() != 0 && !dataset.has_coordinate(condition.name)) {
        fail<ValueError>(
            "--nearest needs the coordinates of dimensions, which '{}' is not; give a range",
            condition.name);
      }
      if (array.ndim() != 0 && (array.dims().empty() || has_dimension(array, ""))) {
        fail<ValueError>("the axes of '{}' have no names, so it labels nothing", condition.name);
      }
      const bool is_row_of_characters = array.dtype() == DType::bytes(1) && array.ndim() == 2;
      if (array.ndim() > 1 && !is_row_of_characters) {
        on_maps.push_back(condition);
        continue;
      }
    }
    const Matches matches = match_labels(dataset, condition, nearest);
    const Dims dims = dataset.arrays.at(matches.coordinate).dims();
    if (!dims.empty()) keep_matches(dataset, matches, dims.front());
  }
  if (!on_maps.empty()) keep_box(dataset, on_maps);
}

[[noreturn]] void fail_unknown(const std::vector<Dataset>& datasets, const std::string& name,
                               bool is_label) {
  std::set<std::string> known;
  for (const Dataset& dataset : datasets) {
    const DatasetState& state = DatasetState::of(dataset);
    for (const auto& entry : state.dimensions()) known.insert(entry.first);
    if (!is_label) continue;
    std::set<std::string> coordinates = state.coordinate_names();
    for (const std::string& coordinate : state.coordinate_names())
      coordinates.erase(state.bounds_of(coordinate));
    known.merge(coordinates);
  }
  fail<ValueError>("there is no dimension {}'{}' to select by; the known ones are {}",
                   is_label ? "or coordinate " : "", name, listed({known.begin(), known.end()}));
}

}  // namespace

std::vector<Dataset> select_each(std::vector<Dataset> datasets, const Subset& subset) {
  const std::vector<Condition> labels = parsed(subset.labels);
  const std::vector<Condition> positions = parsed(subset.positions);
  const auto applies = [](const Dataset& dataset, const Condition& condition, bool is_label) {
    const DatasetState& state = DatasetState::of(dataset);
    return is_label ? selects_by(state, condition.name)
                    : state.dimensions().contains(condition.name);
  };
  for (const bool is_label : {true, false}) {
    for (const Condition& condition : is_label ? labels : positions) {
      const auto has_it = [&](const Dataset& dataset) {
        return applies(dataset, condition, is_label);
      };
      if (std::ranges::none_of(datasets, has_it)) fail_unknown(datasets, condition.name, is_label);
    }
  }
  for (Dataset& dataset : datasets) {
    DatasetState state = DatasetState::of(dataset);
    std::vector<Condition> own = labels;
    std::erase_if(own,
                  [&](const Condition& condition) { return !applies(dataset, condition, true); });
    select_labels(state, own, subset.nearest);
    for (const Condition& condition : positions) {
      if (!applies(dataset, condition, false)) continue;
      state.take(condition.name, match_positions(condition, state.dimensions().at(condition.name)));
    }
    // Also where all is selected, since the groups within may have other coordinates.
    if (!subset.empty()) state.tree.clear();
    dataset = std::move(state).handle();
  }
  return datasets;
}

Dataset Dataset::select(const Subset& subset) const { return select_each({*this}, subset).front(); }

}  // namespace chunkwise
