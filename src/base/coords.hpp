#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "chunkwise/layout.hpp"

namespace chunkwise::internal {

/// Extents, positions or strides, one for each axis. Held inline, so the per-block path never
/// allocates.
class Coords {
 public:
  /// Some operations work with a few more axes than their operands and results have.
  static constexpr int kCapacity = kMaxRank + 8;

  Coords() {}  // NOLINT(modernize-use-equals-default): that would clear the unused values
  /// All that add values throw ValueError past the capacity.
  Coords(int size, std::int64_t value) { resize(size, value); }
  Coords(std::initializer_list<std::int64_t> values) { append(values); }
  Coords(const Shape& values) { append(values); }
  Coords(const Coords& other) : size_(other.size_) { std::copy_n(other.begin(), size_, begin()); }
  Coords& operator=(const Coords& other) {
    if (this != &other) {
      size_ = other.size_;
      std::copy_n(other.begin(), size_, begin());
    }
    return *this;
  }
  ~Coords() = default;

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  std::int64_t& operator[](int axis) { return begin()[axis]; }
  std::int64_t operator[](int axis) const { return begin()[axis]; }
  std::int64_t& back() { return (*this)[size_ - 1]; }
  [[nodiscard]] std::int64_t back() const { return (*this)[size_ - 1]; }
  std::int64_t* begin() { return values_.data(); }
  std::int64_t* end() { return begin() + size_; }
  [[nodiscard]] const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return begin() + size_; }

  void push_back(std::int64_t value) {
    if (size_ >= kCapacity) fail_too_many_axes();
    (*this)[size_++] = value;
  }
  void pop_back() { --size_; }
  void resize(int size, std::int64_t value) {
    size_ = std::min(size_, size);
    while (size_ < size) push_back(value);
  }

  [[nodiscard]] Shape to_shape() const { return {begin(), end()}; }

  friend bool operator==(const Coords& a, const Coords& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  [[noreturn]] static void fail_too_many_axes();

  template <class Values>
  void append(const Values& values) {
    for (const std::int64_t value : values) push_back(value);
  }

  int size_ = 0;
  std::array<std::int64_t, kCapacity> values_;
};

/// The elements from `start` up to `start + shape`.
struct Box {
  Coords start;
  Coords shape;
};

/// For `a >= 0` and `b > 0`.
constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

/// Throw ValueError on overflow.
std::int64_t checked_multiply(std::int64_t a, std::int64_t b);
std::int64_t product(const Coords& extents);
std::int64_t byte_size(const Coords& shape, DType dtype);

/// Throws ValueError for too many axes, a negative extent or a size in bytes beyond 63 bits.
void check_shape(const Coords& shape, DType dtype);

/// An axis number from 0. Throws AxisError.
int normalize_axis(int axis, int rank);

/// `count` consecutive numbers, such as those of axes.
std::vector<int> numbers_from(int first, int count);

/// The strides of a C-ordered array whose elements take `itemsize` each.
Coords dense_strides(const Coords& shape, std::size_t itemsize);

std::int64_t dot(const Coords& a, const Coords& b);

/// How many cells of `cell_shape` cover `shape` along each axis.
Coords grid_shape(const Coords& shape, const Coords& cell_shape);

/// The part of that grid's `cell` that lies inside `shape`.
Box cell_box(const Coords& cell, const Coords& cell_shape, const Coords& shape);

/// Between a position in `shape` and its number in C order.
std::int64_t ravel(const Coords& position, const Coords& shape);
Coords unravel(std::int64_t number, const Coords& shape);

/// Steps to the next position in C order. After the last, returns false and wraps to the first.
bool advance(Coords& position, const Coords& shape);

/// As Python prints a tuple: "(3, 4)", "(3,)".
std::string to_string(const Coords& coords);

}  // namespace chunkwise::internal
