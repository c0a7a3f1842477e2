// Each result adds up its window's products in the order of the weights, in float64. So neither
// the blocks nor the width of the CPU's vectors change a bit.

#include <array>
#include <cstring>
#include <utility>

#include "base/strided.hpp"
#include "ops/window/loops.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/window/convolution.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

constexpr int kLanes = std::clamp<int>(HWY_MAX_BYTES, 16, 64) / sizeof(double);
using Doubles = double __attribute__((vector_size(kLanes * sizeof(double))));

/// The weights of a window, and how far each one's value lies from the window's first.
struct Taps {
  const double* weights;
  std::span<const std::int64_t> offsets;
};

/// Writes `count` results that follow each other, `kVectors` of `V` at a time. Returns false,
/// having done nothing, if there are too few for that.
template <class V, int kVectors>
HWY_INLINE bool convolve_run(const Taps& taps, const double* in, double* out, std::int64_t count) {
  constexpr int kWidth = sizeof(V) / sizeof(double);
  constexpr int kStep = kVectors * kWidth;
  if (count < kStep) return false;
  for (std::int64_t next = 0; next < count; next += kStep) {
    // The last step overlaps the one before it.
    const std::int64_t first = std::min(next, count - kStep);
    std::array<V, kVectors> sums{};
    const double* weight = taps.weights;
    for (const std::int64_t offset : taps.offsets) {
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        V values;
        std::memcpy(&values, in + first + offset + i * kWidth, sizeof(V));
        sums[i] += values * *weight;
      }
      ++weight;
    }
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) std::memcpy(out + first + i * kWidth, &sums[i], sizeof(V));
  }
  return true;
}

void convolve_runs(const WindowBox& box) {
  const Scratch::Frame frame(box.scratch);
  const Coords& window = box.rule.window;
  const Coords in_steps = dense_strides(box.shape, 1);
  const auto offsets = box.scratch.take_array<std::int64_t>(product(window));
  for (std::int64_t i = 0; i < std::ssize(offsets); ++i)
    offsets[i] = dot(unravel(i, window), in_steps);
  const Taps taps{box.weights, offsets};

  // Results and values both follow each other from the last long axis on.
  Coords runs = box.shape;
  for (int axis = 0; axis < runs.size(); ++axis) runs[axis] -= window[axis] - 1;
  std::int64_t count = 1;
  for (int axis = runs.size() - 1; axis >= 0; --axis) {
    count *= std::exchange(runs[axis], 1);
    if (window[axis] != 1) break;
  }
  auto* out = reinterpret_cast<double*>(box.results);
  Coords run(runs.size(), 0);
  do {
    const double* in = reinterpret_cast<const double*>(box.values) + dot(run, in_steps);
    if (!convolve_run<Doubles, 8>(taps, in, out, count) &&
        !convolve_run<Doubles, 1>(taps, in, out, count)) {
      convolve_run<double, 1>(taps, in, out, count);
    }
    out += count;
  } while (advance(run, runs));
}

/// The rows of a window are close together only in a narrow strip, which then stays in the
/// first-level cache while the windows go down it.
void convolve_box(const WindowBox& box) {
  constexpr std::int64_t kWidth = 8 * kLanes;
  constexpr std::int64_t kItem = sizeof(double);
  Coords shape = box.shape;
  std::int64_t width = 1;
  for (int axis = shape.size() - 1; axis > 0 && box.rule.window[axis] == 1; --axis)
    width *= std::exchange(shape[axis], 1);
  if (width <= kWidth) return convolve_runs(box);

  const std::int64_t rows = product(shape);
  std::int64_t result_rows = 1;
  for (int axis = 0; axis < shape.size(); ++axis)
    result_rows *= shape[axis] - box.rule.window[axis] + 1;
  shape[shape.size() - 1] = kWidth;
  const Strided values{box.scratch.take(rows * kWidth * kItem).data(), {kWidth * kItem, kItem}};
  const Strided results{box.scratch.take(result_rows * kWidth * kItem).data(), values.strides};
  const Coords apart{width * kItem, kItem};
  for (std::int64_t next = 0; next < width; next += kWidth) {
    const std::int64_t offset = std::min(next, width - kWidth) * kItem;
    copy_strided(values, {const_cast<std::byte*>(box.values) + offset, apart}, {rows, kWidth},
                 kItem);
    convolve_runs({box.rule, box.dtype, values.data, shape, box.origin, results.data, box.scratch,
                   box.weights});
    copy_strided({box.results + offset, apart}, results, {result_rows, kWidth}, kItem);
  }
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

namespace {
HWY_EXPORT(convolve_box);
}  // namespace

void convolve(const WindowBox& box) { HWY_DYNAMIC_DISPATCH(convolve_box)(box); }

}  // namespace chunkwise::internal
#endif
