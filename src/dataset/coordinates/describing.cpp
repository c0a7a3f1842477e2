// Follows the units, names and cell methods of operands through an expression string.

#include <nlohmann/json.hpp>

#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "dataset/coordinates/coordinates.hpp"
#include "dataset/coordinates/labels.hpp"
#include "dataset/statistics/merged_cells.hpp"
#include "format/conventions/quantities.hpp"
#include "lang/observing.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

using Arguments = std::span<const Argument>;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// The same array, with a node that stays in the graph. A view of a view forgets the first.
Array anchored(const Array& array) {
  const NodePtr node = node_of(array);
  if (node->as<View>() == nullptr) return array;
  return make_array(select(true, node, node), array.dims(), typed_attrs(array));
}

/// Those of an array's attributes that say what its values are.
Json quantity_of(const Argument& argument) {
  Json kept = Json::object();
  if (argument.as<Array>() == nullptr) return kept;
  const Json attrs = parse_json(argument.as<Array>()->attrs());
  for (const char* key : {"units", "calendar", "standard_name", "long_name", "cell_methods"}) {
    set_text_attribute(kept, key, text_attribute(attrs, key));
  }
  // The units are those of the unpacked values.
  if (attrs.contains("scale_factor") || attrs.contains("add_offset")) kept.erase("units");
  return kept;
}

std::string units_of(const Argument& argument) {
  return text_attribute(quantity_of(argument), "units");
}

/// The units that all the arrays have. A number has any, if it is allowed.
std::string common_units(Arguments arguments, bool allows_numbers) {
  std::optional<std::string> common;
  for (const Argument& argument : arguments) {
    if (argument.as<Argument::None>() != nullptr ||
        (allows_numbers && argument.as<Scalar>() != nullptr))
      continue;
    if (common && *common != units_of(argument)) return "";
    common = units_of(argument);
  }
  return common.value_or("");
}

/// The units of a result that is a new quantity. Adding a number or scaling by one, as in a
/// conversion to degrees Celsius, leaves them unknown.
std::string derived_units(std::string_view function, Arguments arguments) {
  if (is_one_of(function, {"add", "subtract", "hypot"})) return common_units(arguments, false);
  if (is_one_of(function, {"maximum", "minimum", "fmax", "fmin"}))
    return common_units(arguments, true);
  if (function == "multiply") return squared_units(common_units(arguments, false));
  if (function == "where" && arguments.size() == 3) return common_units(arguments.subspan(1), true);
  const auto* list = arguments.front().as<Argument::Sequence>();
  if (list != nullptr && is_one_of(function, {"concat", "stack"}))
    return common_units(list->items, false);
  const std::string units = units_of(arguments.front());
  if (function == "sqrt") return root_of_units(units);
  const Scalar* power = function == "pow" ? arguments.back().as<Scalar>() : nullptr;
  if (function == "square" ||
      (power != nullptr && power->dtype().is_real() && power->as<double>() == 2))
    return squared_units(units);
  return is_one_of(function,
                   {"abs", "negative", "diff", "ptp", "cumsum", "nancumsum", "cumulative_sum"})
             ? units
             : "";
}

/// The statistic that a call takes, without "nan" before it. Empty if it takes none.
std::string statistic_in(std::string_view function, Arguments arguments) {
  std::string name(function);
  if (is_one_of(function, {"group_reduce", "rolling", "coarsen"})) name = arguments[2].text();
  if (name.starts_with("nan")) name.erase(0, 3);
  if (name == "average") return "mean";
  return !cell_method_of(name).empty() || is_one_of(name, {"quantile", "percentile"}) ? name : "";
}

Json attrs_of_result(std::string_view function, Arguments arguments, const Array& result) {
  Json attrs = quantity_of(arguments.front());
  if (const std::string statistic = statistic_in(function, arguments); !statistic.empty()) {
    const Array* input = arguments.front().as<Array>();
    const Dims before = input != nullptr ? input->dims() : Dims();
    const Dims after = result.dims();
    Dims reduced;
    for (std::size_t axis = 0; axis < before.size(); ++axis) {
      const auto kept = std::ranges::find(after, before[axis]);
      if (kept == after.end() || result.shape()[kept - after.begin()] != input->shape()[axis])
        reduced.push_back(before[axis]);
    }
    describe_statistic(attrs, statistic, cell_methods_text(reduced, statistic));
    return attrs;
  }
  const bool keeps_values =
      is_one_of(function, {"positive", "clip", "round", "roll", "take", "sort", "ffill", "bfill",
                           "interpolate_na", "ewm_mean"});
  if (keeps_values || (function == "astype" && result.dtype().is_float())) return attrs;
  const std::string units = derived_units(function, arguments);
  attrs = Json::object();
  if (!counts_dates(units)) set_text_attribute(attrs, "units", units);
  return attrs;
}

/// The result of `group_reduce` with a coordinate for its groups, if each is one run along a
/// dimension that has a coordinate.
std::optional<OpenedArray> regrouped(Arguments arguments, const Array& result,
                                     const std::vector<OpenedArray>& operands) {
  const Array values = arguments[0].array();
  const Array labels = arguments[1].array();
  const bool lists_groups = arguments[4].as<Argument::None>() == nullptr;
  if (labels.ndim() != 1 || labels.size() == 0 || lists_groups || values.dims().empty())
    return std::nullopt;
  const int axis = arguments[3].axes().list().value_or(std::vector{0}).front();
  const std::string dimension = values.dims()[normalize_axis(axis, values.ndim())];
  const std::vector<long double> keys = numbers_of(labels);
  if (!std::ranges::is_sorted(keys)) return std::nullopt;
  Groups groups{std::vector<std::int64_t>(keys.size())};
  for (std::size_t i = 1; i < keys.size(); ++i)
    groups.numbers[i] = groups.numbers[i - 1] + (keys[i] != keys[i - 1] ? 1 : 0);
  groups.count = groups.numbers.back() + 1;

  DatasetState before;
  before.arrays = find_coordinates(values, operands).arrays;
  DatasetState after;
  after.arrays = merged_coordinate(before, dimension, {std::move(groups)});
  if (after.arrays.empty()) return std::nullopt;
  return OpenedArray{anchored(result), "", {}, std::move(after).handle()};
}

}  // namespace

OpenedArray Dataset::operand(const std::string& name, bool decode) const {
  return {anchored(array(name, decode)), state_->path, {.decode = decode}, *this};
}

DescribedResult expr_with_attrs(std::string_view text, const chunkwise::Operands& operands,
                                std::vector<OpenedArray> opened) {
  const auto describe = [&](std::string_view function, Arguments arguments, Array result) {
    if (arguments.empty()) return result;
    // Views keep all attributes by themselves.
    if (result.attrs() == "{}") {
      result = with_attrs(
          result, [&](Json& attrs) { attrs = attrs_of_result(function, arguments, result); });
    }
    if (function != "group_reduce") return result;
    const std::optional<OpenedArray> grouped = regrouped(arguments, result, opened);
    return grouped ? opened.emplace_back(*grouped).array : result;
  };
  Array result = observed_expr(text, operands, describe);
  return {std::move(result), std::move(opened)};
}

}  // namespace chunkwise
