#pragma once

#include <ostream>
#include <string>

#include "chunkwise/array.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

/// The values in nested brackets, as NumPy lays them out. Of more than 1,000 elements only the
/// corners are computed and shown. Floats have the fewest digits that read back as the same value.
std::string to_string(const Array& array);
/// The same, with floats in the precision and notation of a stream.
std::string to_string(const Array& array, const std::ios_base& format);
/// As Python prints it: "True", "2.0".
std::string to_string(const Scalar& scalar);
/// "(2, 3)". A stream cannot take a Shape itself, since that is a `std::vector`.
std::string to_string(const Shape& shape);

// These are templates, so that a program's own operator for one of these types goes first.

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const Array& array) {
  return out << to_string(array, out);
}

template <class Traits, std::same_as<Scalar> Value>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const Value& scalar) {
  return out << to_string(scalar);
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, DType dtype) {
  return out << dtype.name();
}

}  // namespace chunkwise
#pragma GCC visibility pop
