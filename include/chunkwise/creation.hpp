#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/manipulation.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

/// Values in the caller's memory.
struct Buffer {
  void* data = nullptr;
  DType dtype{};
  Shape shape{};
  Shape strides{};  ///< In bytes, of any sign. Empty means C order.
  bool writable = false;
  /// Kept for as long as the memory is in use. May be released on any thread.
  std::shared_ptr<void> owner{};
};

/// A live view of `buffer`, with no copy.
Array wrap(Buffer buffer);

/// Values that a callback fetches, such as another library's array.
struct ForeignArray {
  DType dtype{};
  Shape shape{};
  /// The boxes that are cheap to read. Chosen automatically if left out.
  std::optional<Shape> block_shape{};
  /// Fills `out`, which has the window's strides. Called on worker threads, one call at a time.
  std::function<void(const Window& window, void* out)> read{};
};

/// A live, read-only view of `foreign`.
Array wrap(ForeignArray foreign);

/// A compressed copy in memory.
Array asarray(const Buffer& buffer, std::optional<DType> dtype = {}, const Layout& layout = {});

template <class T>
Array asarray(const std::vector<T>& values, const Shape& shape, const Layout& layout = {}) {
  const Buffer flat{.data = const_cast<T*>(values.data()),
                    .dtype = DType::of<T>(),
                    .shape = {static_cast<std::int64_t>(values.size())}};
  return reshape(wrap(flat), shape).compute(layout);
}

// Generators are lazy and take no memory.

Array full(const Shape& shape, const Scalar& value, std::optional<DType> dtype = {});
Array zeros(const Shape& shape, DType dtype = float64);
Array ones(const Shape& shape, DType dtype = float64);
/// Reads as zeros.
Array empty(const Shape& shape, DType dtype = float64);
Array full_like(const Array& like, const Scalar& value, std::optional<DType> dtype = {});
Array zeros_like(const Array& like, std::optional<DType> dtype = {});
Array ones_like(const Array& like, std::optional<DType> dtype = {});
Array empty_like(const Array& like, std::optional<DType> dtype = {});

Array arange(const Scalar& stop);
Array arange(const Scalar& start, const Scalar& stop, const Scalar& step = 1,
             std::optional<DType> dtype = {});
Array linspace(double start, double stop, std::int64_t num = 50, bool endpoint = true,
               DType dtype = float64);
Array logspace(double start, double stop, std::int64_t num = 50, bool endpoint = true,
               double base = 10, DType dtype = float64);
Array eye(std::int64_t rows, std::optional<std::int64_t> columns = {}, std::int64_t k = 0,
          DType dtype = float64);
Array tri(std::int64_t rows, std::optional<std::int64_t> columns = {}, std::int64_t k = 0,
          DType dtype = float64);
Array tril(const Array& a, std::int64_t k = 0);
Array triu(const Array& a, std::int64_t k = 0);
/// `indexing` is "xy" or "ij".
std::vector<Array> meshgrid(const std::vector<Array>& arrays, const std::string& indexing = "xy");
/// Calls `function` once, with one lazy array of indices for each axis.
Array fromfunction(const std::function<Array(const std::vector<Array>&)>& function,
                   const Shape& shape, DType dtype = float64);

}  // namespace chunkwise
#pragma GCC visibility pop
