#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

inline constexpr std::array kAllDTypes = {bool_,  int8,   int16,  int32,   int64,  uint8,
                                          uint16, uint32, uint64, float32, float64};

/// Returns `visit(T{})` for the C++ type `T` of `dtype`.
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
  return visit(double{});
}

/// Returns `visit(T{})` for the unsigned integer `T` of `itemsize` bytes: 1, 2, 4 or 8.
template <class Visitor>
decltype(auto) visit_itemsize(std::size_t itemsize, Visitor&& visit) {
  if (itemsize == 1) return visit(std::uint8_t{});
  if (itemsize == 2) return visit(std::uint16_t{});
  if (itemsize == 4) return visit(std::uint32_t{});
  return visit(std::uint64_t{});
}

/// NumPy's "same_kind" rule, which decides whether `a += b` may store its result in `a`.
bool can_cast_same_kind(DType from, DType to);

}  // namespace chunkwise::internal
