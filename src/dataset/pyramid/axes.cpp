#include "dataset/pyramid/axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "codec/json.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/pixels.hpp"

namespace chunkwise::internal {

namespace {

/// What an axis can be, in OME's order. "s" is the samples of a pixel, such as red, green and blue.
constexpr std::string_view kRoles = "tcszyx";
constexpr char kNoRole = '?';

bool is_space(char role) { return role == 'z' || role == 'y' || role == 'x'; }

char role_named(const std::string& dim) {
  constexpr auto kNames = std::to_array<std::pair<std::string_view, char>>(
      {{"time", 't'}, {"channel", 'c'}, {"band", 'c'}, {"sample", 's'}, {"rgb", 's'}});
  const std::string name = lowered(dim);
  if (name.size() == 1 && kRoles.find(name[0]) != std::string_view::npos) return name[0];
  for (const auto& [word, role] : kNames) {
    if (name == word || name == std::string(word) + 's') return role;
  }
  return kNoRole;
}

/// A letter for each axis. Those whose names tell nothing take what is left, from the last axis.
std::string roles_of(const Dims& dims) {
  std::string roles;
  for (const std::string& dim : dims) roles += role_named(dim);
  const auto has = [&](char role) { return roles.find(role) != std::string::npos; };
  for (std::size_t axis = dims.size(); axis-- > 0;) {
    // With no names, four axes are OME's c, z, y and x. But a series of stacks is one in time.
    for (const char role : std::string_view(dims[axis].empty() ? "xyzct" : "xyztc")) {
      if (roles[axis] == kNoRole && !has(role)) roles[axis] = role;
    }
  }
  const auto is_repeated = [&](char role) { return std::ranges::count(roles, role) > 1; };
  if (!has('y') || !has('x') || has(kNoRole) || std::ranges::any_of(roles, is_repeated)) {
    fail<ValueError>(
        "a pyramid has the axes y and x, and may have t, c and z; the image has {} axes, named "
        "({}), and dims= gives them other names",
        dims.size(), fmt::join(dims, ", "));
  }
  return roles;
}

/// Puts what the user has `given` into `values`, which has one for each axis of the image.
template <class T>
void apply(const PerAxis<T>& given, std::string_view what, const Dims& dims,
           const std::string& roles, std::vector<T>& values) {
  if (const auto* named = std::get_if<1>(&given)) {
    for (const auto& [name, value] : *named) {
      std::size_t axis = std::ranges::find(dims, name) - dims.begin();
      if (axis == dims.size() && role_named(name) == kNoRole) {
        fail<ValueError>("{} names '{}', which is no axis of the image", what, name);
      }
      if (axis == dims.size()) axis = roles.find(role_named(name));
      if (axis < dims.size()) values[axis] = value;
    }
    return;
  }
  const std::vector<T>& list = std::get<0>(given);
  const auto in_space = static_cast<std::size_t>(std::ranges::count_if(roles, is_space));
  if (list.size() > 1 && list.size() != in_space && list.size() != roles.size()) {
    fail<ValueError>("{} has {} values, but the image has {} axes, {} of them in space", what,
                     list.size(), roles.size(), in_space);
  }
  for (std::size_t axis = 0, next = 0; axis < roles.size() && !list.empty(); ++axis) {
    if (list.size() == roles.size() || is_space(roles[axis]))
      values[axis] = list[next++ % list.size()];
  }
}

void check_scale(const PerAxis<double>& scale) {
  const auto check = [](double size) {
    if (!std::isfinite(size) || size <= 0) fail<ValueError>("scale must be positive, not {}", size);
  };
  if (const auto* list = std::get_if<0>(&scale)) return void(std::ranges::for_each(*list, check));
  for (const auto& [name, size] : std::get<1>(scale)) check(size);
}

}  // namespace

ImageAxes image_axes(const Array& image, const Dims& dims, const PyramidOptions& options) {
  const std::string roles = roles_of(dims);
  std::vector<double> sizes(dims.size());
  std::vector<std::string> units(dims.size());
  const Json attrs = parse_json(image.attrs());
  Dims own = image.dims();
  own.resize(dims.size());
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const Json& size = member_of(member_of(attrs, kPixelSize), own[axis]);
    const Json& unit = member_of(member_of(attrs, kPixelUnits), own[axis]);
    sizes[axis] = size.is_number() && size > 0 ? size.get<double>() : 0;
    if (unit.is_string() && sizes[axis] != 0) units[axis] = unit.get<std::string>();
  }
  check_scale(options.scale);
  apply(options.scale, "scale", dims, roles, sizes);
  apply(options.units, "units", dims, roles, units);

  ImageAxes result;
  for (const char role : kRoles) {
    const std::size_t axis = roles.find(role);
    if (axis == std::string::npos) continue;
    result.order.push_back(static_cast<int>(axis));
    const std::string name{role == 's' ? 'c' : role};
    if (!result.axes.empty() && result.axes.back().name == name) {
      result.shape.back() *= image.shape()[axis];
      continue;
    }
    result.shape.push_back(image.shape()[axis]);
    result.axes.push_back({name, is_space(role) ? "space" : (role == 't' ? "time" : "channel"),
                           full_unit_name(units[axis])});
    result.sizes.push_back(sizes[axis]);
  }
  return result;
}

}  // namespace chunkwise::internal
