// A lane that is too long for one worker is transformed by way of shorter transforms, which all
// workers share and which stay inside the budget.

#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/manipulation.hpp"
#include "ops/arrange/parts.hpp"
#include "ops/fft/transform.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise::internal {

namespace {

// NOLINTBEGIN(misc-no-recursion)

/// An unscaled transform of complex numbers.
Array along(const Array& x, int axis, std::int64_t length, bool is_forward) {
  return make_array(transformed(node_of(x), {axis, length, is_forward, false}));
}

/// From 0 to `count` along `axis`, in a shape that broadcasts against `x`.
Array numbers_along(const Array& x, int axis, std::int64_t count) {
  return make_array(positions(with_extent(x.shape(), axis, count), axis));
}

/// The points of the unit circle at `steps` out of `whole`, clockwise for a forward transform.
Array turned(const Array& steps, std::int64_t whole, bool is_forward, DType dtype) {
  const double step = (is_forward ? -2 : 2) * std::numbers::pi / static_cast<double>(whole);
  const Array angle = steps * step;
  return (cos(angle) + sin(angle) * Scalar(std::complex<double>(0, 1))).astype(dtype);
}

/// Cooley and Tukey's step: a lane is a matrix, whose columns are transformed and then its rows.
Array by_factors(const Array& x, int axis, std::int64_t rows, std::int64_t columns,
                 bool is_forward) {
  std::vector<PadWidth> widths(x.ndim());
  widths[axis] = {0, rows * columns - x.shape()[axis]};
  const Array whole = pad(x, widths);
  Shape shape = x.shape();
  shape[axis] = columns;
  shape.insert(shape.begin() + axis, rows);
  const Array matrix = along(reshape(whole, shape), axis, rows, is_forward);
  const Array steps = numbers_along(matrix, axis, rows) * numbers_along(matrix, axis + 1, columns);
  const Array twiddled = matrix * turned(steps, rows * columns, is_forward, x.dtype());
  return reshape(swapaxes(along(twiddled, axis + 1, columns, is_forward), axis, axis + 1),
                 whole.shape());
}

/// Bluestein's way for a length with no good factors: a convolution, whose length is free.
Array by_convolution(const Array& x, int axis, std::int64_t length, bool is_forward) {
  constexpr std::int64_t kLongest = std::int64_t{1} << 38;
  if (length > kLongest)
    fail<ValueError>("a transform of {} points needs a length with smaller factors", length);
  const auto chirp = [&](const Array& j) {
    // The square is taken in two parts, so that it cannot overflow.
    constexpr std::int64_t kLow = 1 << 16;
    const Array high = j * floor_divide(j, kLow) % (2 * length);
    return turned((high * kLow + j * (j % kLow)) % (2 * length), 2 * length, is_forward, x.dtype());
  };
  const auto padded = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(2 * length - 1));
  const Array places = numbers_along(x, axis, padded);
  const Array distance = minimum(places, padded - places);
  const Array weights = where(distance < length, conj(chirp(distance)), 0);
  const Array signal = x * chirp(numbers_along(x, axis, x.shape()[axis]));
  const Array spectrum = along(signal, axis, padded, true) * along(weights, axis, padded, true);
  const Array sums = along(spectrum * (1 / static_cast<double>(padded)), axis, padded, false);
  return sliced(sums, axis, {0, length}) * chirp(numbers_along(x, axis, length));
}

Array complex_in_steps(const Array& x, int axis, std::int64_t length, bool is_forward) {
  constexpr std::int64_t kGoodFactor = 256;
  auto rows = static_cast<std::int64_t>(std::sqrt(static_cast<double>(length)));
  rows = std::min(rows, kLongestTransform);
  while (length % rows != 0) --rows;
  if (rows >= kGoodFactor || length / rows <= kLongestTransform)
    return by_factors(x, axis, rows, length / rows, is_forward);
  return by_convolution(x, axis, length, is_forward);
}

}  // namespace

NodePtr transformed_in_steps(const NodePtr& input, const Transform& transform) {
  const auto& [axis, length, is_forward, is_real, scale] = transform;
  Array x = make_array(cast(input, promote_types(input->dtype(), complex64)));
  if (transform.gives_reals()) {
    // Each frequency also stands for its mirror image, unless it is its own.
    const Array frequency = numbers_along(x, axis, x.shape()[axis]);
    x = where((frequency == 0) | (frequency * 2 == length), real(x), x + x);
  }
  Array result = complex_in_steps(x, axis, length, is_forward);
  result =
      transform.gives_reals() ? real(result) : sliced(result, axis, {0, transform.result_length()});
  return node_of(scale == 1 ? result : result * scale);
}

// NOLINTEND(misc-no-recursion)

}  // namespace chunkwise::internal
