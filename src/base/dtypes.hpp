#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// The real types that C++ has, which `visit_dtype` takes.
inline constexpr std::array kAllDTypes = {bool_,  int8,   int16,  int32,   int64,  uint8,
                                          uint16, uint32, uint64, float32, float64};

inline constexpr std::array kNumberDTypes = {bool_,   int8,    int16,     int32,     int64,
                                             uint8,   uint16,  uint32,    uint64,    float16,
                                             float32, float64, complex64, complex128};

/// The count of a datetime or timedelta that is "not a time".
inline constexpr std::int64_t kNotATime = INT64_MIN;

/// Throws the TypeError "`what` is not supported for `dtype`".
[[noreturn]] void refuse_dtype(std::string_view what, DType dtype);
[[noreturn]] void refuse_itemsize(std::size_t itemsize);

/// Whether `dtype` is one of kAllDTypes.
constexpr bool is_plain(DType dtype) { return dtype.is_real() && dtype != float16; }
constexpr bool is_inexact(DType dtype) { return dtype.is_float() || dtype.is_complex(); }
/// Whether an element has 1, 2, 4 or 8 bytes, as `visit_itemsize` needs.
constexpr bool is_word_size(std::size_t itemsize) {
  return itemsize == 1 || itemsize == 2 || itemsize == 4 || itemsize == 8;
}

/// The type of a complex number's parts; any other type as it is.
constexpr DType part_type(DType dtype) {
  if (!dtype.is_complex()) return dtype;
  return dtype == complex64 ? float32 : float64;
}

/// The size of the pieces of an element that a change of byte order reverses.
constexpr std::size_t swap_size(DType dtype) {
  if (dtype.kind() == DType::Kind::Bytes) return 1;
  return dtype.kind() == DType::Kind::Unicode ? 4 : part_type(dtype).itemsize();
}

/// A number that no other type has.
constexpr std::uint64_t dtype_code(DType dtype) {
  const std::uint64_t size = dtype.is_time() ? dtype.time_multiplier() : dtype.itemsize();
  return size << 8 | static_cast<unsigned>(dtype.time_unit()) << 4 |
         static_cast<unsigned>(dtype.kind());
}

/// Returns `visit(T{})` for the C++ type `T` of `dtype`. Throws TypeError unless it `is_plain`.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visit) {
  if (dtype == bool_) return visit(bool{});
  if (dtype == int8) return visit(std::int8_t{});
  if (dtype == int16) return visit(std::int16_t{});
  if (dtype == int32) return visit(std::int32_t{});
  if (dtype == int64) return visit(std::int64_t{});
  if (dtype == uint8) return visit(std::uint8_t{});
  if (dtype == uint16) return visit(std::uint16_t{});
  if (dtype == uint32) return visit(std::uint32_t{});
  if (dtype == uint64) return visit(std::uint64_t{});
  if (dtype == float32) return visit(float{});
  if (dtype != float64) refuse_dtype("this operation", dtype);
  return visit(double{});
}

/// Returns `visit(T{})` for the unsigned integer `T` of `itemsize` bytes. Throws TypeError unless
/// that `is_word_size`.
template <class Visitor>
decltype(auto) visit_itemsize(std::size_t itemsize, Visitor&& visit) {
  if (itemsize == 1) return visit(std::uint8_t{});
  if (itemsize == 2) return visit(std::uint16_t{});
  if (itemsize == 4) return visit(std::uint32_t{});
  if (itemsize != 8) refuse_itemsize(itemsize);
  return visit(std::uint64_t{});
}

/// Calls `visit(itemsize)`, with a constant for the common sizes so that a memcpy of it is inlined.
template <class Visitor>
void visit_size(std::size_t itemsize, Visitor&& visit) {
  if (itemsize == 1) return visit(std::integral_constant<std::size_t, 1>{});
  if (itemsize == 2) return visit(std::integral_constant<std::size_t, 2>{});
  if (itemsize == 4) return visit(std::integral_constant<std::size_t, 4>{});
  if (itemsize == 8) return visit(std::integral_constant<std::size_t, 8>{});
  if (itemsize == 16) return visit(std::integral_constant<std::size_t, 16>{});
  visit(itemsize);
}

/// NumPy's "same_kind" rule, which decides whether `a += b` may store its result in `a`.
bool can_cast_same_kind(DType from, DType to);

}  // namespace chunkwise::internal
