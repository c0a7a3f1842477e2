#include "ops/scan/scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/dtypes.hpp"
#include "base/half.hpp"
#include "graph/op_names.hpp"
#include "graph/times.hpp"
#include "plan/shapes/carry.hpp"

namespace chunkwise::internal {

namespace {

/// Scans `rows` dense rows of `width` values in place, from and into the `width` carries.
using ScanRows = void (*)(std::byte* values, std::int64_t rows, std::int64_t width,
                          std::byte* carries);

/// Rounds after each step, as NumPy's float16 does.
struct HalfNumber {
  friend HalfNumber operator+(HalfNumber x, HalfNumber y) {
    return {double_to_half(half_to_double(x.bits) + half_to_double(y.bits))};
  }
  friend HalfNumber operator*(HalfNumber x, HalfNumber y) {
    return {double_to_half(half_to_double(x.bits) * half_to_double(y.bits))};
  }

  std::uint16_t bits;
};

/// Multiplies by the plain formula, as NumPy does and std::complex does not.
template <class T>
struct ComplexNumber {
  friend ComplexNumber operator+(ComplexNumber x, ComplexNumber y) {
    return {x.re + y.re, x.im + y.im};
  }
  friend ComplexNumber operator*(ComplexNumber x, ComplexNumber y) {
    return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
  }

  T re;
  T im;
};

template <class T, class Combine>
void scan_rows(std::byte* values, std::int64_t rows, std::int64_t width, std::byte* carries) {
  const auto combine = [](T a, T b) {
    // Narrow integers would be promoted to int, whose products may not overflow.
    using Wide = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, unsigned, T>;
    return static_cast<T>(Combine()(Wide{a}, Wide{b}));
  };
  auto* table = reinterpret_cast<T*>(values);
  auto* running = reinterpret_cast<T*>(carries);
  constexpr int kMany = 16;
  std::int64_t column = 0;
  for (; column + kMany <= width; column += kMany) {
    std::array<T, kMany> sums;
    std::copy_n(running + column, kMany, sums.begin());
    for (std::int64_t row = 0; row < rows; ++row) {
      T* some = table + row * width + column;
      for (int i = 0; i < kMany; ++i) some[i] = sums[i] = combine(sums[i], some[i]);
    }
    std::ranges::copy(sums, running + column);
  }
  for (; column < width; ++column) {
    T sum = running[column];
    for (std::int64_t i = column; i < rows * width; i += width)
      table[i] = sum = combine(sum, table[i]);
    running[column] = sum;
  }
}

template <class T>
ScanRows scan_rows_for(Fold fold) {
  return fold == Fold::Sum ? scan_rows<T, std::plus<>> : scan_rows<T, std::multiplies<>>;
}

ScanRows scan_rows_for(DType dtype, Fold fold) {
  if (dtype == complex64) return scan_rows_for<ComplexNumber<float>>(fold);
  if (dtype == complex128) return scan_rows_for<ComplexNumber<double>>(fold);
  if (dtype == float16) return scan_rows_for<HalfNumber>(fold);
  if (dtype == float32) return scan_rows_for<float>(fold);
  if (dtype == float64) return scan_rows_for<double>(fold);
  if (dtype.is_bool() && fold == Fold::Sum) return scan_rows<std::uint8_t, std::bit_or<>>;
  return visit_itemsize(dtype.itemsize(), [&]<class T>(T) { return scan_rows_for<T>(fold); });
}

class Scan final : public CarryAlgorithm {
 public:
  Scan(int axis, Fold fold) : CarryAlgorithm(axis), fold_(fold) {}

  [[nodiscard]] Recipe recipe() const override {
    return {"scan", packed(axis(), stored_name(fold_))};
  }

  [[nodiscard]] Carry carry_for(DType dtype) const override {
    // Adding -0.0 changes no value, not even -0.0.
    const Scalar zero = dtype.is_complex() ? Scalar::complex(-0.0, -0.0) : Scalar(-0.0);
    Bytes identity(dtype.itemsize());
    fill_bytes(identity, (fold_ == Fold::Sum ? zero : Scalar(1.0)).cast(dtype));
    return {identity, scan_rows_for(dtype, fold_)};
  }

 private:
  Fold fold_;
};

const Restorer kRestorer("scan", [](StoredCall& stored) {
  const auto axis = stored.settings.take<int>();
  return scan(stored.inputs.at(0), axis, named<Fold>(stored.settings.take<std::string>()));
});

}  // namespace

NodePtr scan(const NodePtr& input, int axis, Fold fold) {
  const DType dtype = input->dtype();
  if (dtype.is_timedelta() && fold == Fold::Sum) {
    return select(scan(is_not_a_time(input), axis, fold), Scalar(kNotATime).cast(dtype),
                  times_of(scan(counts_of(input), axis, fold), dtype));
  }
  if (!dtype.is_number())
    refuse_dtype(fold == Fold::Sum ? "cumulative_sum" : "cumulative_prod", dtype);
  return make_node(input->shape(), input->dtype(), std::make_shared<Scan>(axis, fold), {input});
}

}  // namespace chunkwise::internal
