// NumPy's transforms, each of which is one or more transforms along single axes.

#include <cmath>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/fft.hpp"
#include "ops/definition.hpp"
#include "ops/fft/transform.hpp"

namespace chunkwise::fft {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

struct Kind {
  std::string_view name;
  bool is_forward;
  bool is_real;
  /// The `norm` under which it divides by the number of points.
  std::string_view divides_under;
};

constexpr Kind kFft{"fft", true, false, "forward"};
constexpr Kind kIfft{"ifft", false, false, "backward"};
constexpr Kind kRfft{"rfft", true, true, "forward"};
constexpr Kind kIrfft{"irfft", false, true, "backward"};
// With the spectrum conjugated, a Hermitian transform is a real one in the other direction.
constexpr Kind kHfft{"hfft", false, true, "forward"};
constexpr Kind kIhfft{"ihfft", true, true, "backward"};

double scale_of(const Kind& kind, const std::string& norm, std::int64_t length) {
  const auto points = static_cast<double>(length);
  if (norm == "ortho") return 1 / std::sqrt(points);
  if (norm != "backward" && norm != "forward")
    fail<ValueError>(R"(Invalid norm value {}; should be "backward", "ortho" or "forward")", norm);
  return norm == kind.divides_under ? 1 / points : 1;
}

std::int64_t default_length(const Kind& kind, std::int64_t extent) {
  return kind.is_real && !kind.is_forward ? 2 * (extent - 1) : extent;
}

Array along_axis(const Kind& kind, const Array& a, const Options& options) {
  const int axis = normalize_axis(options.axis, a.ndim());
  const std::int64_t length = options.n.value_or(default_length(kind, a.shape()[axis]));
  if (length < 1) fail<ValueError>("Invalid number of FFT data points ({}) specified", length);
  const Transform transform{axis, length, kind.is_forward, kind.is_real,
                            scale_of(kind, options.norm, length)};
  const DType given = a.dtype();
  if (transform.takes_reals() ? !given.is_real() : !given.is_number())
    refuse_dtype(kind.name, given);
  const DType part = is_inexact(given) ? part_type(given) : float64;
  const DType taken = promote_types(part, transform.takes_reals() ? float32 : complex64);
  const NodePtr result = transformed(cast(node_of(a), taken), transform);
  // Under its old name, the axis would be saved with coordinates that no longer apply.
  Dims dims = a.dims();
  if (!dims.empty()) dims[axis].clear();
  return make_array(transform.gives_reals() ? cast(result, part) : result,
                    checked_dims(dims, a.ndim()));
}

/// The transform along each axis, of which the last is of that kind. An axis may be repeated.
std::vector<Options> each_axis(const Kind& kind, const Array& a, const AxesOptions& options) {
  const int count = options.s ? static_cast<int>(options.s->size()) : a.ndim();
  const std::vector<int> axes = options.axes.list().value_or(numbers_from(-count, count));
  if (options.s && options.s->size() != axes.size())
    fail<ValueError>("s has {} entries and axes has {}", options.s->size(), axes.size());
  if (axes.empty() && kind.is_real) fail<IndexError>("{}n needs at least one axis", kind.name);
  std::vector<Options> steps;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    std::int64_t length = a.shape()[normalize_axis(axes[i], a.ndim())];
    if (!options.s && i + 1 == axes.size()) length = default_length(kind, length);
    if (options.s && (*options.s)[i] != -1) length = (*options.s)[i];
    steps.push_back({length, axes[i], options.norm});
  }
  return steps;
}

Array from_last_to_first(const Kind& kind, Array a, const std::vector<Options>& steps) {
  if (steps.empty()) return make_array(node_of(a), a.dims());
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) a = along_axis(kind, a, *step);
  return a;
}

}  // namespace

Array fft(const Array& a, const Options& options) { return along_axis(kFft, a, options); }
Array ifft(const Array& a, const Options& options) { return along_axis(kIfft, a, options); }
Array rfft(const Array& a, const Options& options) { return along_axis(kRfft, a, options); }
Array irfft(const Array& a, const Options& options) { return along_axis(kIrfft, a, options); }

Array hfft(const Array& a, const Options& options) {
  return along_axis(kHfft, a.dtype().is_complex() ? conj(a) : a, options);
}

Array ihfft(const Array& a, const Options& options) { return conj(along_axis(kIhfft, a, options)); }

Array fftn(const Array& a, const AxesOptions& options) {
  return from_last_to_first(kFft, a, each_axis(kFft, a, options));
}

Array ifftn(const Array& a, const AxesOptions& options) {
  return from_last_to_first(kIfft, a, each_axis(kIfft, a, options));
}

Array rfftn(const Array& a, const AxesOptions& options) {
  const std::vector<Options> steps = each_axis(kRfft, a, options);
  return from_last_to_first(kFft, rfft(a, steps.back()), {steps.begin(), steps.end() - 1});
}

Array irfftn(const Array& a, const AxesOptions& options) {
  const std::vector<Options> steps = each_axis(kIrfft, a, options);
  Array spectrum = a;
  for (std::size_t i = 0; i + 1 < steps.size(); ++i) spectrum = ifft(spectrum, steps[i]);
  return irfft(spectrum, steps.back());
}

namespace {

using Norm = std::optional<std::string>;

template <Array (*function)(const Array&, const Options&)>
Definition of_one_axis(std::string_view name, std::string doc) {
  return {fmt::format("fft.{}(a, n=None, axis=-1, norm=None, out=None)", name), std::move(doc),
          [](const Array& a, std::optional<std::int64_t> n, int axis, const Norm& norm) {
            return function(a, {n, axis, norm.value_or("backward")});
          }};
}

template <Array (*function)(const Array&, const AxesOptions&)>
Definition of_axes(std::string_view name, std::string doc) {
  return {fmt::format("fft.{}(a, s=None, axes={}, norm=None, out=None)", name,
                      name.ends_with('2') ? "(-2, -1)" : "None"),
          std::move(doc),
          [](const Array& a, const std::optional<Shape>& s, const Axes& axes, const Norm& norm) {
            return function(a, {s, axes, norm.value_or("backward")});
          }};
}

std::vector<Definition> definitions() {
  return {
      of_one_axis<fft>("fft", "Return the discrete Fourier transform along an axis."),
      of_one_axis<ifft>("ifft", "Return the inverse of `fft`."),
      of_one_axis<rfft>("rfft", "Transform real values to the frequencies that are not negative."),
      of_one_axis<irfft>("irfft", "Return the inverse of `rfft`. An odd length needs `n`."),
      of_one_axis<hfft>("hfft", "Transform half of a Hermitian signal to its real spectrum."),
      of_one_axis<ihfft>("ihfft", "Return the inverse of `hfft`."),
      of_axes<fftn>("fftn", "Return the discrete Fourier transform along some axes, or all."),
      of_axes<ifftn>("ifftn", "Return the inverse of `fftn`."),
      of_axes<rfftn>("rfftn", "Return `fftn` of real values, with the last of `axes` halved."),
      of_axes<irfftn>("irfftn", "Return the inverse of `rfftn`. An odd last length needs `s`."),
      of_axes<fftn>("fft2", "Return `fftn`, by default along the last two axes."),
      of_axes<ifftn>("ifft2", "Return the inverse of `fft2`."),
      of_axes<rfftn>("rfft2", "Return `rfftn`, by default along the last two axes."),
      of_axes<irfftn>("irfft2", "Return the inverse of `rfft2`."),
  };
}

const Catalogued kCatalogued("Fourier transforms", definitions);

}  // namespace

}  // namespace chunkwise::fft
