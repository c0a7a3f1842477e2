// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_SCALING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_SCALING_INL
#undef CHUNKWISE_PACK_SCALING_INL
#else
#define CHUNKWISE_PACK_SCALING_INL
#endif

#include <cmath>
#include <span>

#include "codec/pack/group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

template <class Word>
using FloatTag = hn::RebindToFloat<Tag<Word>>;
template <class Word>
using SignedTag = hn::RebindToSigned<Tag<Word>>;

/// The nearest integers. NaN and values out of range, which CPUs convert differently, become zero.
template <class Word>
HWY_INLINE Vec<Word> float_to_word(hn::Vec<FloatTag<Word>> values) {
  const FloatTag<Word> floats;
  const auto too_large = hn::Set(floats, static_cast<FloatOf<Word>>(Word{1} << kScaledBits<Word>));
  const auto safe = hn::IfThenElseZero(hn::Abs(values) < too_large, values);
  if constexpr (sizeof(Word) == 4) {
    return hn::BitCast(Tag<Word>(), hn::ConvertTo(SignedTag<Word>(), hn::Round(safe)));
  } else {
    // Only AVX-512 converts doubles quickly. Adding this leaves the integer in the mantissa.
    const auto offset = hn::Set(floats, 0x1.8p52);
    return hn::BitCast(Tag<Word>(), safe + offset) - hn::BitCast(Tag<Word>(), offset);
  }
}

template <class Word>
HWY_INLINE hn::Vec<FloatTag<Word>> word_to_float(Vec<Word> integers) {
  return hn::ConvertTo(FloatTag<Word>(), hn::BitCast(SignedTag<Word>(), integers));
}

/// All ones in the lanes whose top bit is set.
template <class Word>
HWY_INLINE Vec<Word> spread_sign(Vec<Word> words) {
  return hn::BitCast(Tag<Word>(), hn::BroadcastSignBit(hn::BitCast(SignedTag<Word>(), words)));
}

template <class Word>
class BinaryScale {
 public:
  explicit BinaryScale(int exponent)
      : unit_(std::ldexp(FloatOf<Word>{1}, exponent)), inverse_(1 / unit_) {}

  [[nodiscard]] HWY_INLINE Vec<Word> to_integers(Vec<Word> bits) const {
    const auto units = hn::BitCast(FloatTag<Word>(), bits) * hn::Set(FloatTag<Word>(), inverse_);
    if constexpr (sizeof(Word) == 4) {
      // What needs rounding does not come back anyway, and large values saturate on every CPU.
      const auto numbers = hn::IfThenZeroElse(hn::IsNaN(units), units);
      return hn::BitCast(Tag<Word>(), hn::ConvertTo(SignedTag<Word>(), numbers));
    } else {
      return float_to_word<Word>(units);
    }
  }

  [[nodiscard]] HWY_INLINE Vec<Word> to_floats(Vec<Word> integers) const {
    return hn::BitCast(Tag<Word>(),
                       word_to_float<Word>(integers) * hn::Set(FloatTag<Word>(), unit_));
  }

 private:
  FloatOf<Word> unit_;
  FloatOf<Word> inverse_;
};

/// Negative values are in ones' complement, since rounding to decimals often leaves -0.0.
template <class Word>
class DecimalScale {
 public:
  explicit DecimalScale(int decimals) : power_(power_of_ten<FloatOf<Word>>(decimals)) {}

  [[nodiscard]] HWY_INLINE Vec<Word> to_integers(Vec<Word> bits) const {
    const FloatTag<Word> floats;
    const auto scaled = hn::Abs(hn::BitCast(floats, bits)) * hn::Set(floats, power_);
    return float_to_word<Word>(scaled) ^ spread_sign<Word>(bits);
  }

  [[nodiscard]] HWY_INLINE Vec<Word> to_floats(Vec<Word> integers) const {
    const auto magnitudes = word_to_float<Word>(integers ^ spread_sign<Word>(integers)) /
                            hn::Set(FloatTag<Word>(), power_);
    return hn::OrAnd(hn::BitCast(Tag<Word>(), magnitudes), integers, splat(kTopBit<Word>));
  }

 private:
  FloatOf<Word> power_;
};

/// Stands in the holes of a scaled page. A value that equals it only misleads the planner.
template <class Word>
inline constexpr Word kScaledHole = kTopBit<Word>;

/// Fills `integers` and returns true, unless some float would not come back bit for bit.
/// `holes` has a mask for each group or is null.
template <class Scale, class Word>
HWY_NOINLINE bool scale(const Scale factor, std::span<const Word> floats, const GroupMask* holes,
                        Word* integers) {
  constexpr std::size_t kCheckedEvery = 16;
  auto changed = splat(Word{0});
  const auto scaled = [&](Vec<Word> bits) HWY_ATTR {
    const auto result = factor.to_integers(bits);
    changed = changed | (bits ^ factor.to_floats(result));
    return result;
  };
  const auto is_zero = [](Vec<Word> bits)
                           HWY_ATTR { return hn::AllTrue(Tag<Word>(), bits == splat(Word{0})); };
  for (std::size_t number = 0; number < floats.size() / kGroupSize; ++number) {
    Group<Word> group;
    load_group(&floats[number * kGroupSize], group);
    if (holes == nullptr || holes[number] == 0) {
      CHUNKWISE_UNROLL
      for (auto& vector : group) vector = scaled(vector);
    } else {
      CHUNKWISE_UNROLL
      for (std::size_t v = 0; v < kVectors<Word>; ++v) {
        const auto is_hole = lanes_of<Word>(holes[number], v);
        group[v] = hn::IfThenElse(is_hole, splat(kScaledHole<Word>),
                                  scaled(hn::IfThenZeroElse(is_hole, group[v])));
      }
    }
    store_group(group, integers + number * kGroupSize);
    if (number % kCheckedEvery == 0 && !is_zero(changed)) return false;
  }
  return is_zero(changed);
}

template <class Scale, class Word>
void unscale(const Scale factor, std::span<Word> words) {
  for (std::size_t start = 0; start < words.size(); start += kGroupSize) {
    edit_group(words, start, [&](Word* at) HWY_ATTR {
      CHUNKWISE_UNROLL
      for (std::size_t v = 0; v < kVectors<Word>; ++v, at += kLanes<Word>) {
        store(factor.to_floats(load(at)), at);
      }
    });
  }
}

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
