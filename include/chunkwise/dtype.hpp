#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace chunkwise {

namespace internal {
struct NamedDTypes;
}  // namespace internal

/// `std::complex<float>` or `std::complex<double>`, named without the cost of their header.
template <class T>
concept ComplexElement =
    std::is_floating_point_v<typename T::value_type> && sizeof(typename T::value_type) <= 8 &&
    requires(T number) { number.imag(); };

/// NumPy's units of time, from the longest to the shortest. Generic is a plain count, or NaT.
enum class TimeUnit : std::uint8_t {
  // clang-format off
  Year, Month, Week, Day, Hour, Minute, Second, Millisecond, Microsecond, Nanosecond,
  Picosecond, Femtosecond, Attosecond, Generic,
  // clang-format on
};

/// The type of an array's elements. Values in memory are in the machine's byte order.
class DType {
 public:
  enum class Kind : std::uint8_t {
    Bool,
    Signed,
    Unsigned,
    Float,      ///< Of 2, 4 or 8 bytes.
    Complex,    ///< The real part, then the imaginary one.
    Datetime,   ///< An int64 count of steps since 1970. The least int64 is NaT.
    Timedelta,  ///< An int64 count of steps, likewise.
    Bytes,      ///< NumPy's S<n>: bytes, padded with zeros.
    Unicode,    ///< NumPy's U<n>: UTF-32, padded with zeros.
    /// UTF-8 of any length. An element is a handle of 8 bytes that means nothing outside this
    /// process; `Scalar::from_text` and `Scalar::to_string` convert. Zero is the empty string.
    String,
  };

  /// Takes what `name` gives, and NumPy's "S3" and "U3". Throws TypeError for anything else.
  static DType parse(std::string_view name);

  template <class T>
    requires((std::is_arithmetic_v<T> && sizeof(T) <= 8) || ComplexElement<T>)
  static constexpr DType of() {
    if constexpr (std::is_same_v<T, bool>) {
      return {Kind::Bool, 1};
    } else if constexpr (ComplexElement<T>) {
      return {Kind::Complex, sizeof(T)};
    } else if constexpr (std::is_floating_point_v<T>) {
      return {Kind::Float, sizeof(T)};
    } else {
      return {std::is_signed_v<T> ? Kind::Signed : Kind::Unsigned, sizeof(T)};
    }
  }

  /// One step is `multiplier` units. Throws TypeError unless that is from 1 to 2^31 - 1.
  static DType datetime(TimeUnit unit, std::int64_t multiplier = 1);
  static DType timedelta(TimeUnit unit, std::int64_t multiplier = 1);
  /// Throws TypeError unless an element takes from 1 byte to 16 MiB.
  static DType bytes(std::int64_t length);
  static DType unicode(std::int64_t length);

  /// float64, as in NumPy.
  constexpr DType() = default;

  [[nodiscard]] constexpr Kind kind() const { return kind_; }
  [[nodiscard]] constexpr std::size_t itemsize() const { return itemsize_; }
  [[nodiscard]] constexpr bool is_bool() const { return kind_ == Kind::Bool; }
  [[nodiscard]] constexpr bool is_signed() const { return kind_ == Kind::Signed; }
  [[nodiscard]] constexpr bool is_unsigned() const { return kind_ == Kind::Unsigned; }
  [[nodiscard]] constexpr bool is_integer() const { return is_signed() || is_unsigned(); }
  [[nodiscard]] constexpr bool is_float() const { return kind_ == Kind::Float; }
  [[nodiscard]] constexpr bool is_complex() const { return kind_ == Kind::Complex; }
  /// A bool, an integer or a float.
  [[nodiscard]] constexpr bool is_real() const { return kind_ <= Kind::Float; }
  [[nodiscard]] constexpr bool is_number() const { return kind_ <= Kind::Complex; }
  [[nodiscard]] constexpr bool is_datetime() const { return kind_ == Kind::Datetime; }
  [[nodiscard]] constexpr bool is_timedelta() const { return kind_ == Kind::Timedelta; }
  [[nodiscard]] constexpr bool is_time() const { return is_datetime() || is_timedelta(); }
  /// Of any of the three kinds of strings.
  [[nodiscard]] constexpr bool is_text() const { return kind_ >= Kind::Bytes; }

  /// Generic and 1, unless `is_time()`.
  [[nodiscard]] constexpr TimeUnit time_unit() const { return unit_; }
  [[nodiscard]] constexpr std::int64_t time_multiplier() const { return multiplier_; }

  /// NumPy's name, such as "float32" or "datetime64[10ms]"; for strings "S3", "U3" and "string".
  [[nodiscard]] std::string name() const;

  friend constexpr bool operator==(DType, DType) = default;

 private:
  friend struct internal::NamedDTypes;
  constexpr DType(Kind kind, std::uint32_t itemsize) : kind_(kind), itemsize_(itemsize) {}

  Kind kind_ = Kind::Float;
  TimeUnit unit_ = TimeUnit::Generic;
  std::uint32_t itemsize_ = 8;
  std::int32_t multiplier_ = 1;
};

struct internal::NamedDTypes {
  static constexpr DType make(DType::Kind kind, std::uint32_t itemsize) { return {kind, itemsize}; }
};

inline constexpr DType bool_ = DType::of<bool>();
inline constexpr DType int8 = DType::of<std::int8_t>();
inline constexpr DType int16 = DType::of<std::int16_t>();
inline constexpr DType int32 = DType::of<std::int32_t>();
inline constexpr DType int64 = DType::of<std::int64_t>();
inline constexpr DType uint8 = DType::of<std::uint8_t>();
inline constexpr DType uint16 = DType::of<std::uint16_t>();
inline constexpr DType uint32 = DType::of<std::uint32_t>();
inline constexpr DType uint64 = DType::of<std::uint64_t>();
inline constexpr DType float16 = internal::NamedDTypes::make(DType::Kind::Float, 2);
inline constexpr DType float32 = DType::of<float>();
inline constexpr DType float64 = DType::of<double>();
inline constexpr DType complex64 = internal::NamedDTypes::make(DType::Kind::Complex, 8);
inline constexpr DType complex128 = internal::NamedDTypes::make(DType::Kind::Complex, 16);
inline constexpr DType string_ = internal::NamedDTypes::make(DType::Kind::String, 8);

/// The type in which NumPy combines arrays of types `a` and `b`. Throws TypeError if none.
DType promote_types(DType a, DType b);

}  // namespace chunkwise
#pragma GCC visibility pop
