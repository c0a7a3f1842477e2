// The frequencies of a transform's results, and their order.

#include "base/coords.hpp"
#include "base/fail.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/fft.hpp"
#include "chunkwise/manipulation.hpp"
#include "ops/definition.hpp"

namespace chunkwise::fft {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// The frequency of one cycle in all `n` samples.
double lowest_frequency(std::int64_t n, double spacing, DType dtype) {
  if (n < 1) fail<ValueError>("frequencies need at least one sample, not {}", n);
  if (spacing == 0) throw ValueError("the spacing of the samples must not be 0");
  if (!dtype.is_float()) fail<TypeError>("frequencies are real floats, not {}", dtype.name());
  return 1 / (static_cast<double>(n) * spacing);
}

Array rolled_by_half(const Array& x, const Axes& axes, int direction) {
  const std::vector<int> chosen = axes.list().value_or(numbers_from(0, x.ndim()));
  Shape shifts;
  for (const int axis : chosen)
    shifts.push_back(direction * (x.shape()[normalize_axis(axis, x.ndim())] / 2));
  return roll(x, shifts, chosen);
}

}  // namespace

Array fftfreq(std::int64_t n, double spacing, DType dtype) {
  const double lowest = lowest_frequency(n, spacing, dtype);
  const Array cycles = arange(n);
  return (where(cycles <= (n - 1) / 2, cycles, cycles - n) * lowest).astype(dtype);
}

Array rfftfreq(std::int64_t n, double spacing, DType dtype) {
  const double lowest = lowest_frequency(n, spacing, dtype);
  return (arange(n / 2 + 1) * lowest).astype(dtype);
}

Array fftshift(const Array& x, const Axes& axes) { return rolled_by_half(x, axes, 1); }
Array ifftshift(const Array& x, const Axes& axes) { return rolled_by_half(x, axes, -1); }

namespace {

std::vector<Definition> definitions() {
  return {
      {"fft.fftfreq(n, d=1.0, device=None, *, dtype=None)",
       "Return the frequency of each result of `fft`, for `n` samples that are `d` apart.",
       [](std::int64_t n, double spacing, std::optional<DType> dtype) {
         return fftfreq(n, spacing, dtype.value_or(float64));
       }},
      {"fft.rfftfreq(n, d=1.0, device=None, *, dtype=None)",
       "Return the frequency of each result of `rfft`, for `n` samples that are `d` apart.",
       [](std::int64_t n, double spacing, std::optional<DType> dtype) {
         return rfftfreq(n, spacing, dtype.value_or(float64));
       }},
      {"fft.fftshift(x, axes=None)", "Move the zero frequency to the middle of some axes, or all.",
       fftshift},
      {"fft.ifftshift(x, axes=None)", "Return the inverse of `fftshift`.", ifftshift},
  };
}

const Catalogued kCatalogued("Fourier transforms", definitions);

}  // namespace

}  // namespace chunkwise::fft
