#include "base/coords.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/fail.hpp"

namespace chunkwise::internal {

void Coords::fail_too_many_axes() {
  fail<ValueError>("too many axes: an array may have at most {}", kMaxRank);
}

std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) {
    fail<ValueError>("array is too big: {} times {} does not fit 64 bits", a, b);
  }
  return result;
}

std::int64_t product(const Coords& extents) {
  if (std::ranges::find(extents, 0) != extents.end()) return 0;
  std::int64_t result = 1;
  for (const std::int64_t extent : extents) result = checked_multiply(result, extent);
  return result;
}

std::int64_t byte_size(const Coords& shape, DType dtype) {
  return checked_multiply(product(shape), static_cast<std::int64_t>(dtype.itemsize()));
}

void check_shape(const Coords& shape, DType dtype) {
  if (shape.size() > kMaxRank) {
    fail<ValueError>("too many axes: {}, and an array may have at most {}", shape.size(), kMaxRank);
  }
  // Empty axes count as 1, so that no stride can overflow either.
  auto bytes = static_cast<std::int64_t>(dtype.itemsize());
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail<ValueError>("negative dimensions are not allowed: {}", to_string(shape));
    bytes = checked_multiply(bytes, std::max<std::int64_t>(extent, 1));
  }
}

int normalize_axis(int axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail<AxisError>("axis {} is out of bounds for array of dimension {}", axis, rank);
  }
  return axis < 0 ? axis + rank : axis;
}

std::vector<int> numbers_from(int first, int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Coords dense_strides(const Coords& shape, std::size_t itemsize) {
  Coords strides(shape.size(), 0);
  auto stride = static_cast<std::int64_t>(itemsize);
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

std::int64_t dot(const Coords& a, const Coords& b) {
  std::int64_t sum = 0;
  for (int axis = 0; axis < a.size(); ++axis) sum += a[axis] * b[axis];
  return sum;
}

Coords grid_shape(const Coords& shape, const Coords& cell_shape) {
  Coords grid = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    grid[axis] = ceil_div(shape[axis], cell_shape[axis]);
  }
  return grid;
}

Box cell_box(const Coords& cell, const Coords& cell_shape, const Coords& shape) {
  Box box{cell, cell_shape};
  for (int axis = 0; axis < shape.size(); ++axis) {
    box.start[axis] *= cell_shape[axis];
    box.shape[axis] = std::clamp<std::int64_t>(shape[axis] - box.start[axis], 0, cell_shape[axis]);
  }
  return box;
}

std::int64_t ravel(const Coords& position, const Coords& shape) {
  std::int64_t number = 0;
  for (int axis = 0; axis < shape.size(); ++axis) number = number * shape[axis] + position[axis];
  return number;
}

Coords unravel(std::int64_t number, const Coords& shape) {
  Coords position(shape.size(), 0);
  for (int axis = shape.size() - 1; axis >= 0 && number != 0; --axis) {
    position[axis] = number % shape[axis];
    number /= shape[axis];
  }
  return position;
}

bool advance(Coords& position, const Coords& shape) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (++position[axis] < shape[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

std::string to_string(const Coords& coords) {
  return fmt::format("({}{})", fmt::join(coords, ", "), coords.size() == 1 ? "," : "");
}

}  // namespace chunkwise::internal
