#include "casters.hpp"

#include <array>
#include <vector>

namespace bindings {

namespace {

constexpr std::array kDTypes{cw::bool_,   cw::int8,    cw::int16,     cw::int32,      cw::int64,
                             cw::uint8,   cw::uint16,  cw::uint32,    cw::uint64,     cw::float16,
                             cw::float32, cw::float64, cw::complex64, cw::complex128, cw::string_};

// These live as long as the process: the interpreter is gone when static objects are destroyed.
std::array<nb::handle, kDTypes.size()> numpy_dtypes;
nb::handle dtype_class;
nb::handle array_class;

template <class T>
std::optional<T> exactly(nb::handle source) noexcept {
  T value;
  if (!nb::try_cast(source, value, /*convert=*/false)) return {};
  return value;
}

const cw::Array* array_in(nb::handle source) noexcept {
  const bool is_array = nb::isinstance<cw::Array>(source) && nb::inst_ready(source);
  return is_array ? nb::inst_ptr<cw::Array>(source) : nullptr;
}

std::optional<cw::Scalar> integer_scalar(nb::handle source) noexcept {
  if (const auto value = exactly<std::int64_t>(source)) return *value;
  if (const auto value = exactly<std::uint64_t>(source)) return *value;
  const double nearest = PyLong_AsDouble(source.ptr());
  if (PyErr_Occurred() == nullptr) return cw::Scalar::huge_integer(nearest);
  PyErr_Clear();
  return {};
}

}  // namespace

void load_dtypes() {
  dtype_class = nb::object(nb::module_::import_("numpy").attr("dtype")).release();
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    numpy_dtypes[i] = dtype_class(kDTypes[i] == cw::string_ ? "T" : kDTypes[i].name()).release();
  }
}

void set_array_class(nb::handle subclass) { array_class = subclass.inc_ref(); }

std::optional<cw::DType> to_dtype(nb::handle source) noexcept {
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    if (source.is(numpy_dtypes[i])) return kDTypes[i];
  }
  try {
    if (!nb::isinstance(source, dtype_class) || !nb::cast<bool>(source.attr("isnative"))) return {};
    const auto kind = nb::cast<std::string>(source.attr("kind"));
    const auto itemsize = nb::cast<std::int64_t>(source.attr("itemsize"));
    if (kind == "T") return cw::string_;
    if (kind == "S") return cw::DType::bytes(itemsize);
    if (kind == "U") return cw::DType::unicode(itemsize / 4);
    return cw::DType::parse(nb::cast<std::string>(source.attr("name")));
  } catch (const std::exception&) {
    return {};
  }
}

std::optional<cw::Scalar> to_scalar(nb::handle source) noexcept {
  PyObject* object = source.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (PyLong_Check(object)) return integer_scalar(source);
  if (PyComplex_Check(object)) {
    return cw::Scalar::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  }
  const auto typed = exactly<std::pair<cw::DType, nb::bytes>>(source);
  if (typed && typed->first == cw::string_) {
    return cw::Scalar::from_text({typed->second.c_str(), typed->second.size()});
  }
  if (!typed || typed->second.size() != typed->first.itemsize()) return {};
  return cw::Scalar::from_bytes(typed->first, typed->second.data());
}

std::optional<cw::Operand> to_operand(nb::handle source) noexcept {
  if (const cw::Array* array = array_in(source)) return *array;
  return to_scalar(source);
}

std::optional<cw::Index> to_index(nb::handle source) noexcept {
  if (source.is_none()) return cw::newaxis;
  if (source.is(Py_Ellipsis)) return cw::ellipsis;
  if (const cw::Array* array = array_in(source)) return *array;
  if (PyLong_Check(source.ptr())) return exactly<std::int64_t>(source);
  const auto slice = exactly<std::vector<std::optional<std::int64_t>>>(source);
  if (!slice || slice->size() != 3) return {};
  return cw::Slice{(*slice)[0], (*slice)[1], (*slice)[2].value_or(1)};
}

std::optional<std::string> to_text(nb::handle source) noexcept {
  if (const auto text = exactly<std::string_view>(source)) return std::string(*text);
  if (const auto bytes = exactly<nb::bytes>(source))
    return std::string(bytes->c_str(), bytes->size());
  return {};
}

nb::object take_result(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object to_python(cw::DType dtype) {
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    if (kDTypes[i] == dtype) return nb::borrow(numpy_dtypes[i]);
  }
  return dtype_class(dtype.name());
}

nb::object to_python(const cw::Scalar& scalar) {
  const cw::DType dtype = scalar.dtype();
  if (dtype.is_bool()) return nb::bool_(scalar.as<bool>());
  if (dtype.is_float()) return nb::float_(scalar.as<double>());
  if (dtype == cw::string_) return nb::cast(scalar.to_string());
  if (!dtype.is_integer()) {
    const nb::bytes element(scalar.bytes(), dtype.itemsize());
    const nb::object value = nb::module_::import_("numpy").attr("frombuffer")(element, dtype)[0];
    return dtype.is_time() ? value : value.attr("item")();
  }
  return dtype.is_signed() ? nb::int_(scalar.as<std::int64_t>())
                           : nb::int_(scalar.as<std::uint64_t>());
}

nb::object to_python(const std::string& text) {
  return take_result(PyUnicode_FromStringAndSize(text.data(), std::ssize(text)));
}

nb::object to_python(const Path& path) {
  return take_result(PyUnicode_DecodeFSDefaultAndSize(path.bytes.data(), std::ssize(path.bytes)));
}

nb::object to_python(const std::vector<std::byte>& bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

nb::object to_python(const cw::Shape& shape) {
  nb::list extents;
  for (const std::int64_t extent : shape) extents.append(extent);
  return nb::tuple(extents);
}

nb::object to_python(const cw::Window& window) {
  return nb::make_tuple(window.start, window.shape, window.strides, window.array_shape);
}

nb::object to_python(const cw::Array& array) { return instance_of(array_class, array); }

nb::object instance_of(nb::handle subclass, const cw::Array& array) {
  nb::object instance = nb::inst_alloc(subclass);
  new (nb::inst_ptr<cw::Array>(instance)) cw::Array(array);
  nb::inst_mark_ready(instance);
  return instance;
}

}  // namespace bindings
