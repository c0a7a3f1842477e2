#include "base/dtypes.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace chunkwise {

std::string DType::name() const {
  if (is_bool()) return "bool";
  const char* family = "float";
  if (is_integer()) family = is_signed() ? "int" : "uint";
  return fmt::format("{}{}", family, 8 * itemsize());
}

DType DType::parse(std::string_view name) {
  std::string known;
  for (const DType dtype : internal::kAllDTypes) {
    if (dtype.name() == name) return dtype;
    known += (known.empty() ? "" : ", ") + dtype.name();
  }
  internal::fail<TypeError>("unsupported dtype '{}'; the supported ones are {}", name, known);
}

DType promote_types(DType a, DType b) {
  if (a.is_bool()) return b;
  if (b.is_bool()) return a;
  if (a.kind() == b.kind()) return a.itemsize() >= b.itemsize() ? a : b;
  if (b.is_float() || (b.is_signed() && !a.is_float())) std::swap(a, b);
  // `a` is now the float, or else the signed integer. It must be wider than `b` to hold all of it.
  const std::size_t itemsize = std::max(a.itemsize(), 2 * b.itemsize());
  for (const DType dtype : internal::kAllDTypes) {
    if (dtype.kind() == a.kind() && dtype.itemsize() == itemsize) return dtype;
  }
  return float64;
}

bool internal::can_cast_same_kind(DType from, DType to) {
  const auto order = [](DType dtype) {
    if (dtype.is_integer()) return dtype.is_unsigned() ? 1 : 2;
    return dtype.is_bool() ? 0 : 3;
  };
  return order(from) <= order(to);
}

}  // namespace chunkwise
