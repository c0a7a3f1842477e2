#include "format/conventions/quantities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/parsing.hpp"
#include "format/conventions/fill_attribute.hpp"

namespace chunkwise::internal {

namespace {

std::string as_factor(const std::string& units) {
  const bool is_word = units.find_first_of(" /*.^-0123456789()") == std::string::npos;
  return is_word ? units : "(" + units + ")";
}

}  // namespace

std::string squared_units(const std::string& units) {
  if (counts_dates(units)) return "";
  return units.empty() || units == "1" ? units : as_factor(units) + "^2";
}

std::string root_of_units(const std::string& units) {
  if (units == "1") return units;
  if (!units.ends_with("^2")) return "";
  std::string root = units.substr(0, units.size() - 2);
  if (root.starts_with('(') && root.ends_with(')')) root = root.substr(1, root.size() - 2);
  // In "(a) (b)^2", the power is that of the last factor alone.
  return squared_units(root) == units && root.find(')') >= root.find('(') ? root : "";
}

std::string units_per(const std::string& units, const std::string& divisor) {
  if (units.empty() || divisor.empty() || counts_dates(units)) return "";
  const bool is_product = units.find('/') == std::string::npos;
  const std::string factor = as_factor(divisor);
  return fmt::format("{} {}{}-1", is_product ? units : as_factor(units), factor,
                     factor == divisor ? "" : "^");
}

bool counts_dates(const std::string& units) {
  return lowered(units).find(" since ") != std::string::npos;
}

std::string text_attribute(const Json& attrs, const char* key) {
  const Json& value = member_of(attrs, key);
  return value.is_string() ? value.get<std::string>() : "";
}

void set_text_attribute(Json& attrs, const char* key, const std::string& text) {
  if (text.empty()) {
    attrs.erase(key);
  } else {
    attrs[key] = text;
  }
}

void forget_values(Json& attrs) {
  for (const char* key : {kFill, kMissing, "valid_min", "valid_max", "valid_range", "actual_range",
                          "unpacked_valid_range", "flag_values", "flag_masks", "flag_meanings"}) {
    attrs.erase(key);
  }
}

std::string_view cell_method_of(std::string_view statistic) {
  using Row = std::pair<std::string_view, std::string_view>;
  constexpr auto kMethods = std::to_array<Row>({{"mean", "mean"},
                                                {"sum", "sum"},
                                                {"min", "minimum"},
                                                {"max", "maximum"},
                                                {"std", "standard_deviation"},
                                                {"var", "variance"},
                                                {"median", "median"}});
  const auto* found = std::ranges::find(kMethods, statistic, &Row::first);
  return found != kMethods.end() ? found->second : "";
}

void describe_statistic(Json& attrs, std::string_view statistic, const std::string& methods) {
  const std::string units = text_attribute(attrs, "units");
  if (statistic == "var") set_text_attribute(attrs, "units", squared_units(units));
  if (counts_dates(units) && (statistic == "sum" || statistic == "std")) attrs.erase("units");
  if (methods.empty()) return;
  const std::string earlier = text_attribute(attrs, "cell_methods");
  attrs["cell_methods"] = earlier.empty() ? methods : earlier + ' ' + methods;
}

std::string cell_methods_text(const std::vector<std::string>& dims, std::string_view statistic) {
  const std::string_view method = cell_method_of(statistic);
  if (dims.empty() || method.empty() || std::ranges::count(dims, "") != 0) return "";
  return fmt::format("{}: {}", fmt::join(dims, ": "), method);
}

}  // namespace chunkwise::internal
