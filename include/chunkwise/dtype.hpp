#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace chunkwise {

/// The type of an array's elements. Values in memory are in the machine's byte order.
class DType {
 public:
  enum class Kind : std::uint8_t { Bool, Signed, Unsigned, Float };

  /// Throws TypeError unless `name` is one of NumPy's names for a supported type.
  static DType parse(std::string_view name);

  template <class T>
    requires(std::is_arithmetic_v<T> && sizeof(T) <= 8)
  static constexpr DType of() {
    if constexpr (std::is_same_v<T, bool>) {
      return {Kind::Bool, 1};
    } else if constexpr (std::is_floating_point_v<T>) {
      return {Kind::Float, sizeof(T)};
    } else {
      return {std::is_signed_v<T> ? Kind::Signed : Kind::Unsigned, sizeof(T)};
    }
  }

  /// float64, as in NumPy.
  constexpr DType() = default;

  [[nodiscard]] constexpr Kind kind() const { return kind_; }
  [[nodiscard]] constexpr std::size_t itemsize() const { return itemsize_; }
  [[nodiscard]] constexpr bool is_bool() const { return kind_ == Kind::Bool; }
  [[nodiscard]] constexpr bool is_signed() const { return kind_ == Kind::Signed; }
  [[nodiscard]] constexpr bool is_unsigned() const { return kind_ == Kind::Unsigned; }
  [[nodiscard]] constexpr bool is_integer() const { return is_signed() || is_unsigned(); }
  [[nodiscard]] constexpr bool is_float() const { return kind_ == Kind::Float; }

  /// NumPy's name, such as "float32".
  [[nodiscard]] std::string name() const;

  friend constexpr bool operator==(DType, DType) = default;

 private:
  constexpr DType(Kind kind, std::uint32_t itemsize) : kind_(kind), itemsize_(itemsize) {}

  Kind kind_ = Kind::Float;
  std::uint32_t itemsize_ = 8;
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
inline constexpr DType float32 = DType::of<float>();
inline constexpr DType float64 = DType::of<double>();

/// The type in which NumPy combines arrays of types `a` and `b`.
DType promote_types(DType a, DType b);

}  // namespace chunkwise
#pragma GCC visibility pop
