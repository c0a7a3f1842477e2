#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"

#pragma GCC visibility push(default)
/// Discrete Fourier transforms. All are lazy and follow `numpy.fft`.
namespace chunkwise::fft {

struct Options {
  /// The number of points. The input is cut or padded with zeros to suit it.
  std::optional<std::int64_t> n{};
  int axis = -1;
  /// Which direction divides by `n`: "backward", "forward", or "ortho" for the root in both.
  std::string norm = "backward";
};

Array fft(const Array& a, const Options& options = {});
Array ifft(const Array& a, const Options& options = {});
/// From real values to the `n / 2 + 1` frequencies that are not negative, and back.
Array rfft(const Array& a, const Options& options = {});
Array irfft(const Array& a, const Options& options = {});
/// From half of a Hermitian signal to its real spectrum, and back.
Array hfft(const Array& a, const Options& options = {});
Array ihfft(const Array& a, const Options& options = {});

struct AxesOptions {
  /// The number of points along each of `axes`, or -1 for the input's extent.
  std::optional<Shape> s{};
  /// By default the last axes, one for each entry of `s`, or else all.
  Axes axes{};
  std::string norm = "backward";
};

Array fftn(const Array& a, const AxesOptions& options = {});
Array ifftn(const Array& a, const AxesOptions& options = {});
/// The last of the axes is the one that is halved.
Array rfftn(const Array& a, const AxesOptions& options = {});
Array irfftn(const Array& a, const AxesOptions& options = {});

/// The frequency of each result of `fft` or `rfft`, for `n` samples that are `spacing` apart.
Array fftfreq(std::int64_t n, double spacing = 1, DType dtype = float64);
Array rfftfreq(std::int64_t n, double spacing = 1, DType dtype = float64);

/// Moves the zero frequency to the middle, and back.
Array fftshift(const Array& x, const Axes& axes = {});
Array ifftshift(const Array& x, const Axes& axes = {});

}  // namespace chunkwise::fft
#pragma GCC visibility pop
