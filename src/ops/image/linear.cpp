// Filters that are weighted sums. They add in SciPy's order, since a truncated integer shows the
// last bit of a sum.

#include <cmath>
#include <limits>
#include <numeric>

#include "api/state.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "ops/definition.hpp"
#include "ops/image/arguments.hpp"
#include "ops/image/windows.hpp"

namespace chunkwise::ndimage {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// To SciPy, weights that are this near each other are equal.
constexpr double kNegligible = std::numeric_limits<double>::epsilon();

/// `line` has a weight for each of its neighbours, in order. Those that mirror each other are
/// paired.
FilterStep in_order_of_adding(FilterStep line) {
  const std::vector<double> weights = std::exchange(line.weights, {});
  const auto mirror_with = [&](double sign) {
    return weights.size() % 2 == 1 &&
           std::equal(weights.begin(), weights.begin() + std::ssize(weights) / 2, weights.rbegin(),
                      [&](double a, double b) { return std::abs(a - sign * b) <= kNegligible; });
  };
  if (mirror_with(1)) {
    line.pairing = 1;
  } else if (mirror_with(-1)) {
    line.pairing = -1;
  }
  const std::int64_t last = std::ssize(weights) - 1;
  const std::int64_t first = line.pairing == 0 ? last : last / 2;
  line.neighbours = {first};
  line.weights = {weights[first]};
  for (std::int64_t i = 0; i < first; ++i) {
    line.weights.push_back(weights[i]);
    line.neighbours.push_back(i);
    if (line.pairing != 0) line.neighbours.push_back(last - i);
  }
  return line;
}

FilterStep line_of(const Windows& windows, int axis, const std::vector<double>& weights,
                   bool convolves = false) {
  FilterStep step = windows.along(axis, std::ssize(weights));
  step.weights = weights;
  return in_order_of_adding(convolves ? reflected(step) : step);
}

/// As NumPy adds: in halves, and at last in eight interleaved sums.
double numpy_sum(std::span<const double> terms) {  // NOLINT(misc-no-recursion): it halves
  constexpr std::size_t kWays = 8;
  if (terms.size() > 16 * kWays) {
    const std::size_t half = terms.size() / 2 / kWays * kWays;
    return numpy_sum(terms.first(half)) + numpy_sum(terms.subspan(half));
  }
  std::array<double, kWays> s{};
  const std::size_t whole = terms.size() / kWays * kWays;
  for (std::size_t i = 0; i < whole; ++i) s[i % kWays] += terms[i];
  const double total = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
  return std::accumulate(terms.begin() + static_cast<std::ptrdiff_t>(whole), terms.end(), total);
}

std::vector<double> gaussian_weights(double sigma, std::int64_t order, std::int64_t radius) {
  constexpr std::int64_t kHighestOrder = 64;
  if (order < 0 || order > kHighestOrder) {
    fail<ValueError>("order must be from 0 to {}, not {}", kHighestOrder, order);
  }
  if (radius < 0) fail<ValueError>("a radius must not be negative, and is {}", radius);
  check_window({2 * std::min(radius, FilterStep::kMostNeighbours) + 1});
  const double variance = sigma * sigma;
  std::vector<double> weights;
  for (std::int64_t x = -radius; x <= radius; ++x) {
    weights.push_back(std::exp(-0.5 / variance * static_cast<double>(x * x)));
  }
  // A derivative is the bell times a polynomial, and the next has p' - p * x / variance.
  std::vector<double> polynomial{1};
  for (std::int64_t step = 0; step < order; ++step) {
    std::vector<double> next(polynomial.size() + 1);
    for (std::size_t power = 0; power < polynomial.size(); ++power) {
      next[power + 1] += 1 / -variance * polynomial[power];
      if (power > 0) next[power - 1] += static_cast<double>(power) * polynomial[power];
    }
    polynomial = next;
  }
  const double total = numpy_sum(weights);
  for (std::int64_t x = -radius; x <= radius; ++x) {
    double factor = 0;
    for (std::size_t power = 0; power < polynomial.size(); ++power) {
      factor += std::pow(x, power) * polynomial[power];
    }
    weights[x + radius] = factor * (weights[x + radius] / total);
  }
  return weights;
}

std::vector<double> real_weights(const Array& weights) {
  if (!weights.dtype().is_real()) refuse_dtype("a filter's weights", weights.dtype());
  return weights.to_vector<double>();
}

Array weighted(const Array& image, const Array& weights, const FilterOptions& options,
               bool convolves) {
  const Windows windows(image, options);
  FilterStep step = windows.in_box(weights.shape());
  const std::vector<double> all = real_weights(weights);
  for (std::int64_t i = 0; i < std::ssize(all); ++i) {
    if (!(std::abs(all[i]) > kNegligible)) continue;
    step.neighbours.push_back(i);
    step.weights.push_back(all[i]);
  }
  if (step.weights.empty()) return zeros_like(windows.apply({}));
  if (image.ndim() == 0) return (image.astype(float64) * all[0]).astype(windows.apply({}).dtype());
  return windows.apply({convolves ? reflected(step) : step});
}

}  // namespace

Array gaussian_filter(const Array& image, const std::vector<double>& sigma,
                      const FilterOptions& options, const GaussianOptions& gaussian) {
  const Windows windows(image, options);
  const std::size_t count = windows.axes().size();
  const auto sigmas = one_for_each(sigma, count, "sigma");
  const auto orders = one_for_each(gaussian.order, count, "order");
  const auto radii = one_for_each(gaussian.radius, count, "radius");
  std::vector<FilterStep> steps;
  for (std::size_t i = 0; i < count; ++i) {
    constexpr double kNoBlur = 1e-15;
    if (!std::isfinite(sigmas[i] * gaussian.truncate)) {
      throw ValueError("sigma and truncate must be finite");
    }
    if (sigmas[i] <= kNoBlur) continue;
    constexpr auto kFar = static_cast<double>(FilterStep::kMostNeighbours);
    const auto radius =
        static_cast<std::int64_t>(std::clamp(gaussian.truncate * sigmas[i] + 0.5, -kFar, kFar));
    steps.push_back(line_of(windows, windows.axes()[i],
                            gaussian_weights(sigmas[i], orders[i], radii[i].value_or(radius)),
                            true));
  }
  return windows.apply(steps);
}

Array uniform_filter(const Array& image, const Shape& size, const FilterOptions& options) {
  const Windows windows(image, options);
  const Shape sizes = one_for_each(size, windows.axes().size(), "size");
  std::vector<FilterStep> steps;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] <= 1) continue;
    check_window({sizes[i]});
    steps.push_back(line_of(windows, windows.axes()[i], std::vector<double>(sizes[i], 1)));
    steps.back().divisor = static_cast<double>(sizes[i]);
  }
  return windows.apply(steps);
}

Array sobel(const Array& image, int axis, const FilterOptions& options) {
  const Windows windows(image, options);
  axis = normalize_axis(axis, image.ndim());
  std::vector steps{line_of(windows, axis, {-1, 0, 1})};
  for (const int other : windows.axes()) {
    if (other != axis) steps.push_back(line_of(windows, other, {1, 2, 1}));
  }
  return windows.apply(steps);
}

Array laplace(const Array& image, const FilterOptions& options) {
  const Windows windows(image, options);
  std::optional<Array> total;
  for (const int axis : windows.axes()) {
    const Array curvature = windows.apply({line_of(windows, axis, {1, -2, 1})});
    total = total ? *total + curvature : curvature;
  }
  return total ? *total : windows.apply({});
}

Array correlate(const Array& image, const Array& weights, const FilterOptions& options) {
  return weighted(image, weights, options, false);
}

Array convolve(const Array& image, const Array& weights, const FilterOptions& options) {
  return weighted(image, weights, options, true);
}

namespace {

using Output = std::optional<DType>;

std::vector<std::string> modes_of(const Argument& mode) { return listed(mode, &Argument::text); }

Array along_one_axis(Called called, const Array& image, const Array& weights, int axis,
                     Output output, const std::string& mode, double cval, std::int64_t origin) {
  if (weights.ndim() != 1) {
    fail<ValueError>("the weights must have one axis, not {}", weights.ndim());
  }
  const Windows windows(image, {output, {mode}, cval, {origin}, axis});
  return windows.apply({line_of(windows, windows.axes().front(), real_weights(weights),
                                called.name.ends_with("convolve1d"))});
}

Array along_axes(Called called, const Array& image, const Array& weights, Output output,
                 const std::string& mode, double cval, const Shape& origin, const Axes& axes) {
  return weighted(image, weights, {output, {mode}, cval, origin, axes},
                  called.name.ends_with("convolve"));
}

std::vector<Definition> definitions() {
  const std::string line =
      R"((input, weights, axis=-1, output=None, mode="reflect", cval=0.0, origin=0))";
  const std::string box =
      R"((input, weights, output=None, mode="reflect", cval=0.0, origin=0, *, axes=None))";
  return {
      {R"(ndimage.gaussian_filter(input, sigma, order=0, output=None, mode="reflect", cval=0.0, truncate=4.0, *, radius=None, axes=None))",
       "Blur with a Gaussian, or take its derivatives of that `order`.",
       [](const Array& image, const Argument& sigma, const Shape& order, Output output,
          const Argument& mode, double cval, double truncate, const Argument& radius,
          const Axes& axes) {
         const auto radii = listed(radius, [](const Argument& one) {
           return one.as<Argument::None>() != nullptr ? std::nullopt : std::optional(one.integer());
         });
         return gaussian_filter(image, listed(sigma, &Argument::real),
                                {output, modes_of(mode), cval, {0}, axes},
                                {order, truncate, radii});
       }},
      {R"(ndimage.gaussian_filter1d(input, sigma, axis=-1, order=0, output=None, mode="reflect", cval=0.0, truncate=4.0, *, radius=None))",
       "Return `gaussian_filter` along one axis.",
       [](const Array& image, double sigma, int axis, std::int64_t order, Output output,
          const std::string& mode, double cval, double truncate,
          std::optional<std::int64_t> radius) {
         return gaussian_filter(image, {std::abs(sigma)}, {output, {mode}, cval, {0}, axis},
                                {{order}, truncate, {radius}});
       }},
      {R"(ndimage.uniform_filter(input, size=3, output=None, mode="reflect", cval=0.0, origin=0, *, axes=None))",
       "Return the mean of the box around each element.",
       [](const Array& image, const Shape& size, Output output, const Argument& mode, double cval,
          const Shape& origin, const Axes& axes) {
         return uniform_filter(image, size, {output, modes_of(mode), cval, origin, axes});
       }},
      {R"(ndimage.uniform_filter1d(input, size, axis=-1, output=None, mode="reflect", cval=0.0, origin=0))",
       "Return `uniform_filter` along one axis.",
       [](const Array& image, std::int64_t size, int axis, Output output, const std::string& mode,
          double cval, std::int64_t origin) {
         check_window({size});
         return uniform_filter(image, {size}, {output, {mode}, cval, {origin}, axis});
       }},
      {"ndimage.correlate" + box, "Return the weighted sum of each element's neighbours.",
       along_axes},
      {"ndimage.convolve" + box, "Return `correlate` with the weights reflected.", along_axes},
      {"ndimage.correlate1d" + line, "Return `correlate` along one axis.", along_one_axis},
      {"ndimage.convolve1d" + line, "Return `convolve` along one axis.", along_one_axis},
      {R"(ndimage.sobel(input, axis=-1, output=None, mode="reflect", cval=0.0))",
       "Return the difference along an axis, smoothed along the others.",
       [](const Array& image, int axis, Output output, const Argument& mode, double cval) {
         return sobel(image, axis, {output, modes_of(mode), cval});
       }},
      {R"(ndimage.laplace(input, output=None, mode="reflect", cval=0.0, *, axes=None))",
       "Return the sum of the second differences along the axes.",
       [](const Array& image, Output output, const Argument& mode, double cval, const Axes& axes) {
         return laplace(image, {output, modes_of(mode), cval, {0}, axes});
       }},
  };
}

const Catalogued kCatalogued(kImageTopic, definitions);

}  // namespace

}  // namespace chunkwise::ndimage
