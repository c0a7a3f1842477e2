#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "chunkwise/dtype.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

/// One element. A plain number is "weak", as Python's are in NumPy 2: it takes the type of the
/// array that it meets. `cast` and `from_bytes` give one that keeps its type, like `np.float32(1)`.
class Scalar {
 public:
  Scalar() = default;

  template <class T>
    requires(std::is_arithmetic_v<T> && sizeof(T) <= 8)
  Scalar(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      store(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      store(static_cast<double>(value));
    } else if (value > 0 && static_cast<std::uint64_t>(value) > INT64_MAX) {
      store(static_cast<std::uint64_t>(value));
    } else {
      store(static_cast<std::int64_t>(value));
    }
  }

  template <ComplexElement T>
  Scalar(const T& value) : dtype_(complex128) {
    const std::array<double, 2> parts{value.real(), value.imag()};
    std::memcpy(bits_.data(), parts.data(), sizeof(parts));
  }

  /// A weak complex number.
  static Scalar complex(double real, double imag);

  /// A weak integer too large for 64 bits, by its nearest double.
  static Scalar huge_integer(double value);

  /// The element of type `dtype` at `bytes`, bit for bit.
  static Scalar from_bytes(DType dtype, const void* bytes);

  /// The element whose bytes are all zero, as in `np.zeros`: for strings, the empty one.
  static Scalar zero(DType dtype);

  /// A string from UTF-8 (for S<n>: any bytes), cut to the length of `dtype`; or a datetime from
  /// ISO 8601 or "NaT". Throws ValueError for text that is neither.
  static Scalar from_text(std::string_view text, DType dtype = string_);

  /// For a weak scalar: bool, int64, uint64 (above int64's range), float64 or complex128.
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] bool is_weak() const { return weak_; }
  [[nodiscard]] bool is_huge_integer() const { return huge_; }

  /// The `dtype().itemsize()` bytes of the value, followed by zeros up to eight.
  [[nodiscard]] const void* bytes() const {
    return long_ ? long_.get() : static_cast<const void*>(&bits_);
  }

  /// Converts as assigning to a NumPy array does: a weak number outside an integer type's range
  /// throws OverflowError (NaN: ValueError); a typed integer wraps. A time and its count
  /// of steps convert to each other. Strings and numbers do not: that throws TypeError.
  [[nodiscard]] Scalar cast(DType dtype) const;

  template <class T>
  [[nodiscard]] T as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), cast(DType::of<T>()).bytes(), sizeof(T));
    return value;
  }

  /// The shortest text that reads back as the same value. A string is given as it is, in UTF-8
  /// and without padding; a datetime in ISO 8601.
  [[nodiscard]] std::string to_string() const;

  /// Same type and same bits: NaN equals itself, and -0.0 differs from 0.0.
  friend bool operator==(const Scalar& a, const Scalar& b) {
    return a.dtype_ == b.dtype_ && std::memcmp(a.bytes(), b.bytes(), a.dtype_.itemsize()) == 0;
  }

 private:
  template <class T>
  void store(T value) {
    dtype_ = DType::of<T>();
    std::memcpy(bits_.data(), &value, sizeof(T));
  }

  std::array<std::uint64_t, 2> bits_{};
  /// Holds an element that is too long for `bits_`.
  std::shared_ptr<const void> long_;
  DType dtype_ = int64;
  bool weak_ = true;
  bool huge_ = false;
};

}  // namespace chunkwise
#pragma GCC visibility pop
