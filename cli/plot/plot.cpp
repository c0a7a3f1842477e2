#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "../arguments.hpp"
#include "../attributes.hpp"
#include "../commands.hpp"
#include "../sources.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/reductions.hpp"
#include "coordinates.hpp"
#include "figure.hpp"

namespace cli {

namespace {

namespace fs = std::filesystem;

/// One slice for each axis, so that an integer keeps its axis.
std::vector<cw::Slice> slice_each_axis(const cw::Array& array, const cw::Key& key) {
  // The library refuses a key that does not suit the array.
  if (array[key].size() == 0) throw cw::ValueError("the slice has no elements to plot");
  const auto ndim = static_cast<std::size_t>(array.ndim());
  std::vector<cw::Slice> slices;
  for (const cw::Index& item : key) {
    if (const auto* slice = std::get_if<cw::Slice>(&item.value())) {
      slices.push_back(*slice);
    } else if (const auto* index = std::get_if<std::int64_t>(&item.value())) {
      slices.push_back({*index, *index == -1 ? std::nullopt : std::optional(*index + 1)});
    } else {
      slices.resize(slices.size() + ndim + 1 - key.size());
    }
  }
  slices.resize(ndim);
  return slices;
}

/// The one or two axes that have more than one position.
std::vector<std::size_t> drawn_axes(const cw::Shape& shape, const cw::Dims& dims) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  if (axes.empty()) throw cw::ValueError("the slice is one number, which `chunkwise eval` prints");
  if (axes.size() > 2) {
    std::vector<std::string> example(shape.size(), "0");
    example[axes.back()] = example[axes[axes.size() - 2]] = ":";
    throw cw::ValueError(fmt::format(
        "a plot has one or two axes, and the shape is ({}); choose them, as in --slice \"{}\"{}",
        fmt::join(shape, ", "), fmt::join(example, ","),
        dims.empty() ? ""
                     : fmt::format(", or with --sel or --isel among ({})", fmt::join(dims, ", "))));
  }
  return axes;
}

/// How many elements share a pixel.
std::int64_t factor_for(std::int64_t extent, int pixels) { return (extent - 1) / pixels + 1; }

std::vector<double> finite_values(const cw::Array& array) {
  std::vector<double> values = array.to_vector<double>();
  std::ranges::replace_if(values, [](double value) { return std::isinf(value); }, NAN);
  return values;
}

std::string variable_to_draw(const cw::Dataset& dataset) {
  const std::vector<std::string> all = dataset.variables();
  if (all.size() == 1) return all.front();
  throw cw::ValueError(
      fmt::format("a plot shows one variable of a group; choose it with --var from: {}",
                  fmt::join(all.empty() ? dataset.names() : all, ", ")));
}

Canvas draw(const Request& request) {
  const cw::Dataset dataset =
      open_sources(request, request.sources, request.variables).select(request.subset);
  const std::string name = variable_to_draw(dataset);
  const cw::Array array = dataset.array(name, request.reading.decode);
  if (!array.dtype().is_real()) {
    throw cw::TypeError(
        fmt::format("a plot shows real numbers, not {}; choose another variable of the group, or "
                    "save some with `chunkwise eval`, such as abs({})",
                    array.dtype().name(), name));
  }
  const std::vector<cw::Slice> slices = slice_each_axis(array, request.slice);
  const cw::Array chosen = array[cw::Key(slices.begin(), slices.end())];
  const cw::Shape shape = chosen.shape();
  std::vector<std::size_t> axes = drawn_axes(shape, array.dims());

  const Json attrs = parse_attrs(array.attrs());
  const std::string long_name = text_attribute(attrs, "long_name");
  const std::string units = text_attribute(attrs, "units");
  const auto axis_along = [&](std::size_t axis, int pixels) {
    return axis_of(dataset, array, axis, slices[axis], factor_for(shape[axis], pixels));
  };
  Captions captions{.title = request.title.value_or(long_name.empty() ? name : long_name),
                    .subtitle = "",
                    .quantity = units.empty() ? name : name + " [" + units + "]"};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) continue;
    if (!captions.subtitle.empty()) captions.subtitle += ",  ";
    const Axis fixed = axis_along(axis, 1);
    captions.subtitle += fixed.label + " = " + format_position(fixed.positions[0], fixed.scale);
  }

  const cw::Array numbers = cw::squeeze(chosen).astype(cw::float64);
  cw::Array values = cw::where(cw::isfinite(numbers), numbers, NAN);
  if (axes.size() == 2 && axis_along(axes[1], kFrameWidth).points_down) {
    std::swap(axes[0], axes[1]);
    values = cw::permute_dims(values);
  }
  const std::int64_t across = factor_for(shape[axes.back()], kFrameWidth);
  const Axis columns = axis_along(axes.back(), kFrameWidth);
  if (axes.size() == 1) {
    const std::vector<cw::Array> bounds =
        cw::compute({cw::coarsen(values, {across}, "nanmin", "partial"),
                     cw::coarsen(values, {across}, "nanmax", "partial")});
    return draw_line(columns, finite_values(bounds[0]), finite_values(bounds[1]), captions,
                     request.range);
  }
  const std::int64_t down = factor_for(shape[axes[0]], kFrameHeight);
  return draw_map(axis_along(axes[0], kFrameHeight), columns,
                  finite_values(cw::coarsen(values, {down, across}, "nanmean", "partial")),
                  captions, request.range);
}

void write_whole(const fs::path& path, const std::string& content) {
  const fs::path draft = path.parent_path() / fmt::format(".chunkwise-{}.png", getpid());
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (file && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  unlink(draft.c_str());
  throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

}  // namespace

Outcome plot(const Request& request) {
  const std::string& output = request.output;
  const fs::path suffix = fs::path(output).extension();
  if (suffix != ".png" && suffix != ".PNG") {
    throw UsageError("a plot is a PNG file, so its name must end in .png, unlike " + output);
  }
  if (!request.save.overwrite && fs::exists(output)) {
    throw cw::IoError(output + " exists; --overwrite replaces it", EEXIST);
  }
  write_whole(output, draw(request).to_png());
  return {};
}

}  // namespace cli
