#include "codec/coders/rounding.hpp"

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "base/fail.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/coders/rounding.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Works in place, on a buffer that has room for a vector more.
template <class Float>
void round_values(MutableBytes bytes, int dropped, const Validity& validity) {
  using Bits = hwy::MakeUnsigned<Float>;
  const hn::ScalableTag<Bits> d;
  const hn::ScalableTag<Float> floats;
  const auto least = hn::Set(floats, static_cast<Float>(validity.least));
  const auto most = hn::Set(floats, static_cast<Float>(validity.most));
  const auto exponent = hn::Set(d, std::bit_cast<Bits>(std::numeric_limits<Float>::infinity()));
  const auto kept = hn::Set(d, static_cast<Bits>(~Bits{0} << dropped));
  const auto below_half = hn::Set(d, static_cast<Bits>((Bits{1} << (dropped - 1)) - 1));
  const auto one = hn::Set(d, 1);
  auto* values = reinterpret_cast<Bits*>(bytes.data());
  for (std::size_t i = 0; i < bytes.size() / sizeof(Bits); i += hn::Lanes(d)) {
    const auto value = hn::LoadU(d, values + i);
    const auto odd = hn::And(hn::ShiftRightSame(value, dropped), one);
    auto rounded = hn::And(hn::Add(hn::Add(value, below_half), odd), kept);
    const auto overflows = hn::Eq(hn::And(rounded, exponent), exponent);
    rounded = hn::IfThenElse(overflows, hn::And(value, kept), rounded);
    const auto before = hn::BitCast(floats, value);
    const auto after = hn::BitCast(floats, rounded);
    auto stays = hn::Or(hn::Xor(hn::Lt(before, least), hn::Lt(after, least)),
                        hn::Xor(hn::Gt(before, most), hn::Gt(after, most)));
    for (const Scalar& scalar : validity.markers) {
      Float number = 0;
      std::memcpy(&number, scalar.bytes(), sizeof(number));
      const auto marker = hn::Set(floats, number);
      stays = hn::Or(stays, hn::Or(hn::Eq(before, marker), hn::Eq(after, marker)));
    }
    const auto is_not_finite = hn::Eq(hn::And(value, exponent), exponent);
    hn::StoreU(hn::IfThenElse(hn::Or(is_not_finite, hn::RebindMask(d, stays)), value, rounded), d,
               values + i);
  }
}

void round_floats(MutableBytes bytes, DType dtype, int dropped, const Validity& validity) {
  (dtype == float32 ? round_values<float> : round_values<double>)(bytes, dropped, validity);
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(round_floats);

namespace {

class Rounding final : public Codec {
 public:
  Rounding(CodecPtr codec, int dropped, Validity validity)
      : codec_(std::move(codec)), dropped_(dropped), validity_(std::move(validity)) {}

  [[nodiscard]] std::size_t max_encoded_size(const BlockLayout& layout) const override {
    return codec_->max_encoded_size(layout);
  }

  [[nodiscard]] std::size_t scratch_bytes(const BlockLayout& layout) const override {
    return codec_->scratch_bytes(layout);
  }

  std::size_t encode(const BlockLayout& layout, ByteView block, MutableBytes encoded,
                     Scratch& scratch) const override {
    constexpr std::size_t kWidestVector = 256;
    const Scratch::Frame frame(scratch);
    const MutableBytes rounded = scratch.take(block.size() + kWidestVector).first(block.size());
    std::memcpy(rounded.data(), block.data(), block.size());
    HWY_DYNAMIC_DISPATCH(round_floats)(rounded, layout.dtype, dropped_, validity_);
    return codec_->encode(layout, rounded, encoded, scratch);
  }

  void decode(const BlockLayout& layout, ByteView encoded, MutableBytes block,
              Scratch& scratch) const override {
    codec_->decode(layout, encoded, block, scratch);
  }

 private:
  CodecPtr codec_;
  int dropped_;
  Validity validity_;
};

}  // namespace

CodecPtr with_rounding(CodecPtr codec, DType dtype, int keep_bits,
                       const std::vector<Scalar>& fill_values, Validity validity) {
  if (dtype != float32 && dtype != float64) {
    fail<ValueError>("keep_bits is for floats of 32 or 64 bits, not for {}", dtype.name());
  }
  const int mantissa = dtype == float32 ? std::numeric_limits<float>::digits - 1
                                        : std::numeric_limits<double>::digits - 1;
  if (keep_bits < 0 || keep_bits > mantissa) {
    fail<ValueError>("keep_bits must be from 0 to {} for {}, not {}", mantissa, dtype.name(),
                     keep_bits);
  }
  if (keep_bits == mantissa) return codec;
  // Only subnormal values round to zero, and they may unless that marks them as missing.
  for (const Scalar& fill : fill_values) {
    if (fill.as<double>() != 0) validity.markers.push_back(fill);
  }
  for (Scalar& marker : validity.markers) marker = marker.cast(dtype);
  return std::make_shared<Rounding>(std::move(codec), mantissa - keep_bits, std::move(validity));
}

}  // namespace chunkwise::internal
#endif
