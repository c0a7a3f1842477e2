#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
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

/// A live view of a vector or a span, in C order, which can be written unless that is const. The
/// memory must outlive all that is made of the view. One extent may be -1.
template <ElementSpan Range>
Array wrap(Range&& values, const Shape& shape = {-1}) {
  const std::span all(values);
  using Span = decltype(all);
  Buffer buffer{.data = const_cast<typename Span::value_type*>(all.data()),
                .dtype = DType::of<typename Span::value_type>(),
                .shape = {static_cast<std::int64_t>(all.size())},
                .writable = !std::is_const_v<typename Span::element_type>};
  buffer.shape = reshape(wrap(buffer), shape).shape();
  return wrap(std::move(buffer));
}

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
Array asarray(const std::vector<T>& values, const Shape& shape = {-1}, const Layout& layout = {}) {
  return wrap(values, shape).compute(layout);
}

// Values that are written out: `asarray({{1.0, 2.0}, {3.0, 4.0}})`. Rows of different lengths throw
// ValueError.

template <Element T>
Array asarray(std::initializer_list<T> values) {
  return wrap(std::span(values.begin(), values.size())).compute();
}

template <Element T>
Array asarray(std::initializer_list<std::initializer_list<T>> rows) {
  std::vector<Array> parts;
  for (const auto& row : rows) parts.push_back(asarray(row));
  return stack(parts).compute();
}

template <Element T>
Array asarray(std::initializer_list<std::initializer_list<std::initializer_list<T>>> planes) {
  std::vector<Array> parts;
  for (const auto& plane : planes) parts.push_back(asarray(plane));
  return stack(parts).compute();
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
