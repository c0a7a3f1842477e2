#pragma once

// How the public API's types cross into Python. The package's Python side checks what users pass
// and hands over only the plain forms named here.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"

namespace cw = chunkwise;
namespace nb = nanobind;

namespace bindings {

/// A file name on its way to Python. It need not be UTF-8, so it is decoded as by `os.fsdecode`.
struct Path {
  explicit Path(std::string name) : bytes(std::move(name)) {}
  std::string bytes;
};

/// Takes a NumPy dtype in the machine's byte order.
std::optional<cw::DType> to_dtype(nb::handle source) noexcept;
/// Takes a bool, int, float or complex as a weak scalar, and `(dtype, bytes)` as a typed one.
/// The bytes of a string of any length are valid UTF-8.
std::optional<cw::Scalar> to_scalar(nb::handle source) noexcept;
std::optional<cw::Operand> to_operand(nb::handle source) noexcept;
/// Takes an int, `(start, stop, step)`, `...`, None or an Array.
std::optional<cw::Index> to_index(nb::handle source) noexcept;
/// Takes a str, or the bytes of a file name. This stands in for <nanobind/stl/string.h>.
std::optional<std::string> to_text(nb::handle source) noexcept;

nb::object to_python(cw::DType dtype);
/// Gives a time as a NumPy scalar, and all else as a plain Python value.
nb::object to_python(const cw::Scalar& scalar);
nb::object to_python(const std::string& text);
nb::object to_python(const Path& path);
nb::object to_python(const std::vector<std::byte>& bytes);
nb::object to_python(const cw::Shape& shape);
nb::object to_python(const cw::Window& window);
/// Gives an instance of the class that `set_array_class` named.
nb::object to_python(const cw::Array& array);
nb::object instance_of(nb::handle subclass, const cw::Array& array);

/// Owns what a function of Python's C API has returned, or throws the error that null stands for.
nb::object take_result(PyObject* result);

void load_dtypes();
void set_array_class(nb::handle subclass);

template <class T>
nb::handle try_to_python(const T& value) noexcept {
  try {
    return to_python(value).release();
  } catch (nb::python_error& error) {
    error.restore();
    return {};
  }
}

/// A caster for a type that may have no default constructor. `TypeName` is its annotation in the
/// generated stub. A type that only goes to Python needs no `Convert`.
template <class T, auto TypeName, auto Convert = nullptr>
struct Caster {
  static constexpr auto Name = TypeName;
  template <class U>
  using Cast = nb::detail::movable_cast_t<U>;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(nb::handle source, std::uint32_t, nb::detail::cleanup_list*) noexcept {
    value = Convert(source);
    return value.has_value();
  }
  static nb::handle from_cpp(const T& from, nb::rv_policy, nb::detail::cleanup_list*) noexcept {
    return try_to_python(from);
  }
  explicit operator T&() { return *value; }
  explicit operator T&&() { return std::move(*value); }

  std::optional<T> value;
};

}  // namespace bindings

namespace nanobind::detail {

// clang-format off
template <> struct type_caster<cw::DType> : bindings::Caster<cw::DType, const_name("DType"), bindings::to_dtype> {};
template <> struct type_caster<cw::Scalar> : bindings::Caster<cw::Scalar, io_name("Scalar", "Any"), bindings::to_scalar> {};
template <> struct type_caster<cw::Operand> : bindings::Caster<cw::Operand, const_name("Operand"), bindings::to_operand> {};
template <> struct type_caster<cw::Index> : bindings::Caster<cw::Index, const_name("Index"), bindings::to_index> {};
template <> struct type_caster<std::string> : bindings::Caster<std::string, io_name("str | bytes", "str"), bindings::to_text> {};
template <> struct type_caster<bindings::Path> : bindings::Caster<bindings::Path, const_name("str")> {};
template <> struct type_caster<std::vector<std::byte>> : bindings::Caster<std::vector<std::byte>, const_name("bytes")> {};
template <> struct type_caster<cw::Window> : bindings::Caster<cw::Window, const_name("WindowFields")> {};
// clang-format on

template <>
struct type_caster<cw::Shape> : list_caster<cw::Shape, std::int64_t> {
  static constexpr auto Name = io_name("collections.abc.Sequence[int]", "tuple[int, ...]");
  static handle from_cpp(const cw::Shape& shape, rv_policy, cleanup_list*) noexcept {
    return bindings::try_to_python(shape);
  }
};

template <>
struct type_caster<cw::Array> : type_caster_base<cw::Array> {
  static constexpr auto Name = const_name("Array");
  static handle from_cpp(const cw::Array& array, rv_policy, cleanup_list*) noexcept {
    return bindings::try_to_python(array);
  }
};

}  // namespace nanobind::detail
