#include "ops/scan/scan.hpp"

#include <cstring>
#include <functional>

#include "base/dtypes.hpp"
#include "base/half.hpp"
#include "graph/op_names.hpp"
#include "graph/times.hpp"
#include "plan/shapes/carry.hpp"

namespace chunkwise::internal {

namespace {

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
Carry running(const Scalar& identity) {
  // Narrow integers would be promoted to int, whose products may not overflow.
  using Wide = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, unsigned, T>;
  T first;
  std::memcpy(&first, identity.bytes(), sizeof(T));
  return carry_by<T>(first, [](T& total, T value) {
    return total = static_cast<T>(Combine()(Wide{total}, Wide{value}));
  });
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
    const Scalar identity = (fold_ == Fold::Sum ? zero : Scalar(1.0)).cast(dtype);
    const auto of_type = [&]<class T>(T) {
      return fold_ == Fold::Sum ? running<T, std::plus<>>(identity)
                                : running<T, std::multiplies<>>(identity);
    };
    if (dtype == complex64) return of_type(ComplexNumber<float>{});
    if (dtype == complex128) return of_type(ComplexNumber<double>{});
    if (dtype == float16) return of_type(HalfNumber{});
    if (dtype == float32) return of_type(float{});
    if (dtype == float64) return of_type(double{});
    if (dtype.is_bool() && fold_ == Fold::Sum)
      return running<std::uint8_t, std::bit_or<>>(identity);
    return visit_itemsize(dtype.itemsize(), of_type);
  }

 private:
  Fold fold_;
};

const Restorer kRestorer("scan", [](StoredCall& stored) {
  const auto axis = stored.settings.take<int>();
  return scan(stored.inputs.at(0), axis, named<Fold>(stored.settings.take<std::string>()));
});

}  // namespace

NodePtr scan(const NodePtr& input, const Along& along, Fold fold) {
  const DType dtype = input->dtype();
  if (dtype.is_timedelta() && fold == Fold::Sum) {
    return select(scan(is_not_a_time(input), along, fold), Scalar(kNotATime).cast(dtype),
                  times_of(scan(counts_of(input), along, fold), dtype));
  }
  if (!dtype.is_number())
    refuse_dtype(fold == Fold::Sum ? "cumulative_sum" : "cumulative_prod", dtype);
  return carried(input, std::make_shared<Scan>(along.axis, fold), along.restarts);
}

}  // namespace chunkwise::internal
