#include "format/zarr/rectilinear/grid.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/strided.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kName = "rectilinear";

std::int64_t positive(const Json& number) {
  if (!number.is_number_integer() || number.get<std::int64_t>() < 1) {
    fail<DataError>("the sizes of chunks must be positive integers, not {}", excerpt(number));
  }
  return number.get<std::int64_t>();
}

/// Each run of equal sizes as [size, count].
Json with_runs_counted(const Shape& sizes) {
  Json list = Json::array();
  for (auto run = sizes.begin(); run != sizes.end();) {
    const auto end = std::find_if(run, sizes.end(), [&](auto size) { return size != *run; });
    list.push_back(end - run == 1 ? Json(*run) : Json::array({*run, end - run}));
    run = end;
  }
  return list;
}

Strided elements_of(ByteView buffer, const Box& box, Coords position, std::size_t itemsize) {
  for (int axis = 0; axis < position.size(); ++axis) position[axis] -= box.start[axis];
  return Strided{const_cast<std::byte*>(buffer.data()), dense_strides(box.shape, itemsize)}.at(
      position);
}

}  // namespace

RectilinearGrid::RectilinearGrid(const Json& grid, const Coords& shape) {
  const Json& config = extension_configuration(grid);
  if (const std::string kind = string_member(config, "kind"); kind != "inline") {
    fail<DataError>("unsupported kind of rectilinear grid '{}'", kind);
  }
  const Json& axes = required_member(config, "chunk_shapes");
  if (!axes.is_array() || std::ssize(axes) != shape.size()) {
    fail<DataError>("chunks of {} do not suit the shape {}", excerpt(axes), to_string(shape));
  }
  for (int axis = 0; axis < shape.size(); ++axis) add_axis(axes[axis], shape[axis]);
}

void RectilinearGrid::add_axis(const Json& sizes, std::int64_t length) {
  const Json runs = sizes.is_array() ? sizes : Json::array({Json::array({sizes, INT64_MAX})});
  std::vector<Stretch>& stretches = axes_.emplace_back();
  std::int64_t chunks = 0;
  std::int64_t rest = length;
  for (const Json& run : runs) {
    const bool is_pair = run.is_array() && run.size() == 2;
    const std::int64_t size = positive(is_pair ? run[0] : run);
    const std::int64_t count = std::min(is_pair ? positive(run[1]) : 1, ceil_div(rest, size));
    if (stretches.empty() || (count != 0 && size != stretches.back().size)) {
      stretches.push_back({chunks, length - rest, size});
    }
    chunks += count;
    rest = count > rest / size ? 0 : rest - count * size;
  }
  if (rest != 0) {
    fail<DataError>("the chunks {} cover {} of the {} elements of their axis", excerpt(sizes),
                    length - rest, length);
  }
  if (stretches.empty()) stretches.push_back({0, 0, 1});
  counts_.push_back(chunks);
  largest_.push_back(std::ranges::max(stretches, {}, &Stretch::size).size);
}

Json RectilinearGrid::json_for(const std::vector<Shape>& chunk_sizes, const Coords& shape) {
  Json axes = Json::array();
  for (const Shape& sizes : chunk_sizes) {
    axes.push_back(sizes.size() == 1 ? Json(sizes.front()) : with_runs_counted(sizes));
  }
  Json grid = {{"name", kName}, {"configuration", {{"kind", "inline"}, {"chunk_shapes", axes}}}};
  try {
    static_cast<void>(RectilinearGrid(grid, shape));
  } catch (const DataError& error) {
    fail<ValueError>("bad chunk_shape: {}", error.what());
  }
  return grid;
}

bool RectilinearGrid::begins_with(const RectilinearGrid& other) const {
  if (axes_.size() != other.axes_.size()) return false;
  for (int axis = 0; axis < counts_.size(); ++axis) {
    std::vector<Stretch> own = axes_[axis];
    std::erase_if(own, [&](const Stretch& one) { return one.first_chunk >= other.counts_[axis]; });
    if (other.counts_[axis] != 0 && own != other.axes_[axis]) return false;
  }
  return true;
}

Box RectilinearGrid::box_of(const Coords& chunk) const {
  Box box;
  for (int axis = 0; axis < chunk.size(); ++axis) {
    const Stretch& stretch =
        *--std::ranges::upper_bound(axes_[axis], chunk[axis], {}, &Stretch::first_chunk);
    box.start.push_back(stretch.first_element + (chunk[axis] - stretch.first_chunk) * stretch.size);
    box.shape.push_back(stretch.size);
  }
  return box;
}

std::int64_t RectilinearGrid::chunk_at(int axis, std::int64_t element) const {
  const Stretch& stretch =
      *--std::ranges::upper_bound(axes_[axis], element, {}, &Stretch::first_element);
  return stretch.first_chunk + (element - stretch.first_element) / stretch.size;
}

Box RectilinearGrid::chunks_holding(const Box& elements) const {
  Box chunks;
  for (int axis = 0; axis < elements.start.size(); ++axis) {
    const std::int64_t first = chunk_at(axis, elements.start[axis]);
    const std::int64_t last = chunk_at(axis, elements.start[axis] + elements.shape[axis] - 1);
    chunks.start.push_back(first);
    chunks.shape.push_back(last - first + 1);
  }
  return chunks;
}

bool is_rectilinear(const Json& document) {
  const Json* grid = find_member(document, "chunk_grid");
  return grid != nullptr && grid->contains("name") && (*grid)["name"] == kName;
}

Json with_regular_grid(Json document, const Coords& shape, const Coords& chunk_shape) {
  document["shape"] = shape.to_shape();
  document["chunk_grid"] = {{"name", "regular"},
                            {"configuration", {{"chunk_shape", chunk_shape.to_shape()}}}};
  return document;
}

Box common_box(const Box& a, const Box& b) {
  Box common = a;
  for (int axis = 0; axis < a.start.size(); ++axis) {
    const std::int64_t end = std::min(a.start[axis] + a.shape[axis], b.start[axis] + b.shape[axis]);
    common.start[axis] = std::max(a.start[axis], b.start[axis]);
    common.shape[axis] = std::max<std::int64_t>(end - common.start[axis], 0);
  }
  return common;
}

void copy_box(MutableBytes to, const Box& to_box, ByteView from, const Box& from_box,
              const Box& part, std::size_t itemsize) {
  copy_strided(elements_of(to, to_box, part.start, itemsize),
               elements_of(from, from_box, part.start, itemsize), part.shape, itemsize);
}

}  // namespace chunkwise::internal
