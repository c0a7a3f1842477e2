#include "chunkwise/scalar.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/half.hpp"
#include "base/text.hpp"
#include "base/times.hpp"
#include "chunkwise/scopes.hpp"

namespace chunkwise {

namespace {

using internal::fail;

template <class To, class From>
To to_integer(From value, const Scalar& scalar) {
  if constexpr (std::is_floating_point_v<From>) {
    if (std::isnan(value)) fail<ValueError>("cannot convert float NaN to integer");
    const double whole = std::trunc(static_cast<double>(value));
    const double end = std::ldexp(1.0, std::numeric_limits<To>::digits);
    if (!scalar.is_huge_integer() && whole >= (std::is_signed_v<To> ? -end : 0.0) && whole < end) {
      return static_cast<To>(whole);
    }
  } else if (!scalar.is_weak() || std::in_range<To>(+value)) {
    return static_cast<To>(value);
  }
  fail<OverflowError>("{} is out of bounds for {}", scalar.to_string(), DType::of<To>().name());
}

template <class T>
T bits_of(const Scalar& scalar) {
  T value;
  std::memcpy(&value, scalar.bytes(), sizeof(value));
  return value;
}

/// For a real scalar. A float16 is seen as a double.
template <class Visitor>
auto visit_value(const Scalar& scalar, Visitor visit) {
  if (scalar.dtype() == float16) {
    return visit(internal::half_to_double(bits_of<std::uint16_t>(scalar)));
  }
  return internal::visit_dtype(scalar.dtype(),
                               [&]<class T>(T) { return visit(bits_of<T>(scalar)); });
}

/// The real (0) or imaginary (1) part of a number.
Scalar part_of(const Scalar& number, std::size_t which) {
  if (!number.dtype().is_complex()) return which == 0 ? number : Scalar(0);
  const DType part = internal::part_type(number.dtype());
  return Scalar::from_bytes(part,
                            static_cast<const char*>(number.bytes()) + which * part.itemsize());
}

Scalar cast_real(const Scalar& scalar, DType dtype) {
  if (dtype == float16) {
    const std::uint16_t bits = internal::double_to_half(scalar.as<double>());
    return Scalar::from_bytes(dtype, &bits);
  }
  return visit_value(scalar, [&](auto value) {
    return internal::visit_dtype(dtype, [&]<class To>(To converted) {
      if constexpr (std::is_same_v<To, bool>) {
        converted = value != 0;
      } else if constexpr (std::is_integral_v<To>) {
        converted = to_integer<To>(value, scalar);
      } else {
        // NumPy takes a Python integer to float32 by way of a double.
        converted =
            scalar.is_weak() ? static_cast<To>(static_cast<double>(value)) : static_cast<To>(value);
      }
      return Scalar::from_bytes(dtype, &converted);
    });
  });
}

Scalar cast_number(const Scalar& scalar, DType dtype) {
  if (dtype.is_complex()) {
    const DType part = internal::part_type(dtype);
    std::array<char, complex128.itemsize()> bytes{};
    for (const std::size_t which : {0, 1}) {
      std::memcpy(&bytes[which * part.itemsize()], part_of(scalar, which).cast(part).bytes(),
                  part.itemsize());
    }
    return Scalar::from_bytes(dtype, bytes.data());
  }
  if (!scalar.dtype().is_complex()) return cast_real(scalar, dtype);
  if (dtype.is_bool()) {
    return Scalar(part_of(scalar, 0).as<bool>() || part_of(scalar, 1).as<bool>()).cast(dtype);
  }
  fail<TypeError>("cannot convert the complex number {} to {}", scalar.to_string(), dtype.name());
}

std::string format_half(const Scalar& scalar) {
  const auto value = scalar.as<double>();
  for (int digits = 1; std::isfinite(value); ++digits) {
    const std::string text = fmt::format("{:.{}g}", value, digits);
    double rounded = 0;
    std::from_chars(text.data(), text.data() + text.size(), rounded);
    if (Scalar(rounded).cast(float16) == scalar) return fmt::format("{}", rounded);
  }
  return fmt::format("{}", value);
}

}  // namespace

Scalar Scalar::complex(double real, double imag) {
  const std::array parts{real, imag};
  Scalar scalar = from_bytes(complex128, parts.data());
  scalar.weak_ = true;
  return scalar;
}

Scalar Scalar::huge_integer(double value) {
  Scalar scalar(value);
  scalar.huge_ = true;
  return scalar;
}

Scalar Scalar::from_bytes(DType dtype, const void* bytes) {
  Scalar scalar;
  scalar.dtype_ = dtype;
  scalar.weak_ = false;
  if (dtype.itemsize() > sizeof(bits_)) {
    const auto copy =
        std::make_shared<std::string>(static_cast<const char*>(bytes), dtype.itemsize());
    scalar.long_ = std::shared_ptr<const void>(copy, copy->data());
  } else {
    std::memcpy(scalar.bits_.data(), bytes, dtype.itemsize());
  }
  if (dtype == string_) scalar.long_ = internal::share_string(scalar.bits_[0]);
  if (dtype.is_bool()) scalar.bits_[0] = scalar.bits_[0] != 0 ? 1 : 0;
  return scalar;
}

Scalar Scalar::zero(DType dtype) {
  return from_bytes(dtype, std::string(dtype.itemsize(), '\0').data());
}

Scalar Scalar::from_text(std::string_view text, DType dtype) {
  if (dtype.is_datetime()) return Scalar(internal::parse_datetime(text, dtype)).cast(dtype);
  if (dtype.is_timedelta() && text == "NaT") return from_bytes(dtype, &internal::kNotATime);
  if (!dtype.is_text()) fail<TypeError>("cannot convert a string to {}", dtype.name());
  const StringScope strings;
  std::string element(dtype.itemsize(), '\0');
  internal::write_text(dtype, text, element.data());
  return from_bytes(dtype, element.data());
}

Scalar Scalar::cast(DType dtype) const {
  if (dtype == dtype_) return from_bytes(dtype, bytes());
  if (dtype_.is_number() && dtype.is_number()) return cast_number(*this, dtype);
  if (dtype_.is_text() || (dtype_.is_datetime() && dtype.is_text())) {
    const std::string text = to_string();
    const bool is_ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
    const bool recodes =
        (dtype_.kind() == DType::Kind::Bytes) != (dtype.kind() == DType::Kind::Bytes);
    if (recodes && !is_ascii && dtype_ != string_ && dtype != string_) {
      fail<ValueError>("only ASCII converts from {} to {}", dtype_.name(), dtype.name());
    }
    return from_text(text, dtype);
  }
  if (dtype.is_text()) fail<TypeError>("cannot convert {} to {}", dtype_.name(), dtype.name());
  if (!dtype.is_time()) return from_bytes(int64, bytes()).cast(dtype);
  std::int64_t count = internal::kNotATime;
  if (dtype_.is_time()) {
    count = internal::convert_time(bits_of<std::int64_t>(*this), dtype_, dtype);
  } else if (!std::isnan(as<double>())) {
    count = as<std::int64_t>();
  }
  return from_bytes(dtype, &count);
}

std::string Scalar::to_string() const {
  if (dtype_.is_text()) return internal::read_text(dtype_, bytes());
  if (dtype_.is_time()) return internal::format_time(bits_of<std::int64_t>(*this), dtype_);
  if (dtype_ == float16) return format_half(*this);
  if (dtype_.is_complex()) {
    const std::string imag = part_of(*this, 1).to_string();
    return fmt::format("{}{}{}j", part_of(*this, 0).to_string(), imag.starts_with('-') ? "" : "+",
                       imag);
  }
  return visit_value(*this, [](auto value) { return fmt::format("{}", value); });
}

}  // namespace chunkwise
