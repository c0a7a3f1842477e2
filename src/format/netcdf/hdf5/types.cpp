#include "format/netcdf/hdf5/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "format/netcdf/typed_attributes.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

struct FreeText {
  void operator()(char* text) const { H5free_memory(text); }
};
using LibraryText = std::unique_ptr<char, FreeText>;

Id real_type(DType dtype) {
  if (dtype == float64) return Id(H5Tcopy(H5T_IEEE_F64LE));
  if (dtype.is_float()) {
    Id type(H5Tcopy(H5T_IEEE_F32LE));
    if (dtype == float16) {
      check(H5Tset_fields(type, 15, 10, 5, 0, 10));
      check(H5Tset_size(type, 2));
      check(H5Tset_ebias(type, 15));
    }
    return type;
  }
  Id type(H5Tcopy(dtype.is_signed() ? H5T_STD_I64LE : H5T_STD_U64LE));
  check(H5Tset_size(type, dtype.itemsize()));
  return type;
}

Id complex_type(DType dtype, const std::string& real, const std::string& imaginary) {
  Id type(H5Tcreate(H5T_COMPOUND, dtype.itemsize()));
  const Id part = real_type(part_type(dtype));
  check(H5Tinsert(type, real.c_str(), 0, part));
  check(H5Tinsert(type, imaginary.c_str(), dtype.itemsize() / 2, part));
  return type;
}

/// Finds out whether `stored` is `in_memory` in one byte order or the other.
ElementType compared(hid_t stored, DType dtype, Id in_memory) {
  const Id swapped(H5Tcopy(in_memory));
  check(H5Tset_order(swapped, H5T_ORDER_BE));
  const bool big_endian = check(H5Tequal(stored, swapped)) > 0;
  const bool is_plain = big_endian || check(H5Tequal(stored, in_memory)) > 0;
  return {dtype, std::move(in_memory), is_plain, big_endian && dtype.itemsize() > 1};
}

std::optional<DType> number_dtype(DType::Kind kind, std::size_t size) {
  const auto* found = std::ranges::find_if(
      kNumberDTypes, [&](DType dtype) { return dtype.kind() == kind && dtype.itemsize() == size; });
  return found != kNumberDTypes.end() ? std::optional(*found) : std::nullopt;
}

ElementType real_element(hid_t stored, DType::Kind kind, const char* words) {
  const std::size_t size = H5Tget_size(stored);
  std::optional<DType> dtype = number_dtype(kind, size);
  if (!dtype) fail<DataError>("unsupported dtype: {} of {} bytes", words, size);
  ElementType element = compared(stored, *dtype, real_type(*dtype));
  // Another float of two bytes, such as bfloat16, may have a wider range.
  if (*dtype == float16 && !element.is_plain) return {float32, real_type(float32)};
  return element;
}

ElementType enum_element(hid_t stored) {
  ElementType element = element_type(Id(H5Tget_super(stored)));
  element.in_memory = Id(H5Tget_native_type(stored, H5T_DIR_ASCEND));
  if (element.dtype.itemsize() == 1 &&
      member_names(stored) == std::vector<std::string>{"FALSE", "TRUE"}) {
    element.dtype = bool_;
  }
  return element;
}

ElementType compound_element(hid_t stored) {
  const std::vector<std::string> names = member_names(stored);
  const auto named = [&](const char* real, const char* imaginary) {
    return names == std::vector<std::string>{real, imaginary};
  };
  if ((named("r", "i") || named("real", "imag")) && H5Tget_member_class(stored, 0) == H5T_FLOAT) {
    const Id part(H5Tget_member_type(stored, 0));
    const std::optional<DType> dtype = number_dtype(DType::Kind::Complex, 2 * H5Tget_size(part));
    if (dtype && check(H5Tequal(part, Id(H5Tget_member_type(stored, 1)))) > 0) {
      return compared(stored, *dtype, complex_type(*dtype, names[0], names[1]));
    }
  }
  fail<DataError>("unsupported dtype: a compound (structured) type of {:.200}",
                  fmt::format("{}", fmt::join(names, ", ")));
}

ElementType string_element(hid_t stored) {
  if (check(H5Tis_variable_str(stored)) > 0) {
    Id in_memory = type_for(string_);
    check(H5Tset_cset(in_memory, H5Tget_cset(stored)));
    return {string_, std::move(in_memory)};
  }
  const std::size_t size = H5Tget_size(stored);
  Id in_memory(H5Tcopy(stored));
  // What follows a terminator, or pads with spaces, is not part of the text.
  if (size > 1) check(H5Tset_strpad(in_memory, H5T_STR_NULLPAD));
  const bool is_plain = check(H5Tequal(stored, in_memory)) > 0;
  try {
    return {DType::bytes(static_cast<std::int64_t>(size)), std::move(in_memory), is_plain};
  } catch (const TypeError& error) {
    fail<DataError>("unsupported dtype: {}", error.what());
  }
}

}  // namespace

std::vector<std::string> member_names(hid_t type) {
  std::vector<std::string> names;
  for (int i = 0; i < check(H5Tget_nmembers(type)); ++i) {
    const LibraryText name(H5Tget_member_name(type, i));
    if (!name) fail_call();
    names.push_back(as_utf8(name.get()));
  }
  return names;
}

ElementType element_type(hid_t stored) {
  using enum DType::Kind;
  switch (check(H5Tget_class(stored))) {
    case H5T_INTEGER:
      return real_element(stored, H5Tget_sign(stored) == H5T_SGN_2 ? Signed : Unsigned,
                          "an integer");
    case H5T_FLOAT:
      return real_element(stored, Float, "a float");
    case H5T_BITFIELD:
      return {real_element(stored, Unsigned, "a bit field").dtype,
              Id(H5Tget_native_type(stored, H5T_DIR_ASCEND))};
    case H5T_ENUM:
      return enum_element(stored);
    case H5T_COMPOUND:
      return compound_element(stored);
    case H5T_STRING:
      return string_element(stored);
    case H5T_VLEN:
      throw DataError("unsupported dtype: lists of variable length (vlen)");
    case H5T_OPAQUE:
      throw DataError("unsupported dtype: an opaque type");
    case H5T_REFERENCE:
      throw DataError("unsupported dtype: references");
    case H5T_ARRAY:
      throw DataError("unsupported dtype: an array type");
    default:
      fail<DataError>("unsupported dtype: HDF5's class {}", int{H5Tget_class(stored)});
  }
}

Id type_for(DType dtype) {
  if (dtype.is_complex()) return complex_type(dtype, "r", "i");
  if (!dtype.is_text()) return real_type(dtype);
  Id type(H5Tcopy(H5T_C_S1));
  if (dtype == string_) {
    check(H5Tset_size(type, H5T_VARIABLE));
    check(H5Tset_cset(type, H5T_CSET_UTF8));
  }
  return type;
}

std::string fill_string(hid_t properties, const ElementType& type) {
  char* pointer = nullptr;
  check(H5Pget_fill_value(properties, type.in_memory, static_cast<void*>(&pointer)));
  const LibraryText text(pointer);
  return text ? as_utf8(text.get()) : "";
}

}  // namespace chunkwise::internal::hdf5
