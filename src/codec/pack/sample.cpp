#include "codec/pack/sample.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace chunkwise::internal::pack {
namespace {

template <class Word>
constexpr int kMantissaBits = std::numeric_limits<FloatOf<Word>>::digits - 1;

template <class Word>
struct Range {
  Word first;
  Word last;

  [[nodiscard]] Word length() const { return last - first; }
};

/// The least and the greatest word once `bias` is added: with the top bit, as signed numbers.
template <class Word, std::size_t kSize>
Range<Word> range_of(const std::array<Word, kSize>& words, Word bias) {
  Word least = ~Word{0};
  Word greatest = 0;
  for (const Word word : words) {
    least = std::min<Word>(least, word + bias);
    greatest = std::max<Word>(greatest, word + bias);
  }
  return {least - bias, greatest - bias};
}

template <class Word, std::size_t kSize>
Range<Word> shortest_range(const std::array<Word, kSize>& words) {
  const Range<Word> as_unsigned = range_of(words, Word{0});
  const Range<Word> as_signed = range_of(words, kTopBit<Word>);
  return as_signed.length() < as_unsigned.length() ? as_signed : as_unsigned;
}

/// For floats that were rounded to a few decimals.
template <class Word>
std::optional<Scaling> find_decimal_scaling(std::span<const Word> magnitudes, Range<Word> range) {
  using Float = FloatOf<Word>;
  // Floats whose mantissas end early are short in decimal too, but are better packed as they are.
  constexpr Word kLastBits = 15;
  if (std::ranges::none_of(magnitudes, [](Word word) { return (word & kLastBits) != 0; })) {
    return std::nullopt;
  }
  const auto fits = [magnitudes](int decimals) {
    const auto power = power_of_ten<Float>(decimals);
    return std::ranges::all_of(magnitudes, [power](Word word) {
      const auto value = std::bit_cast<Float>(word);
      return std::nearbyint(value * power) / power == value;
    });
  };
  // Past this, nearly any float fits and nothing is gained.
  constexpr auto kLargest = static_cast<Float>(Word{1} << (kMantissaBits<Word> - 2));
  int most = 0;
  for (auto top = std::bit_cast<Float>(range.last) * 10;
       top < kLargest && most < kMaxDecimals<Word>; top *= 10) {
    ++most;
  }
  if (most == 0 || !fits(most)) return std::nullopt;
  int decimals = 1;
  while (!fits(decimals)) ++decimals;
  return Scaling{Scaling::Kind::Decimal, decimals};
}

/// For floats of very different sizes that are multiples of one power of two: counts, or
/// differences of larger floats.
template <class Word>
std::optional<Scaling> find_binary_scaling(std::span<const Word> magnitudes, Range<Word> range) {
  const auto exponent_of = [](Word word) {
    return static_cast<int>(word >> kMantissaBits<Word>) -
           (std::numeric_limits<FloatOf<Word>>::max_exponent - 1);
  };
  // Over fewer doublings than this, floats are about as evenly spaced as integers, and faster.
  constexpr int kLeastSpread = 3;
  const int highest_bit = exponent_of(range.last);
  if (highest_bit - exponent_of(range.first) < kLeastSpread) return std::nullopt;

  int lowest_bit = highest_bit;
  for (const Word word : magnitudes) {
    if (word == 0) continue;
    const int zeros = std::countr_zero(word | Word{1} << kMantissaBits<Word>);
    lowest_bit = std::min(lowest_bit, exponent_of(word) - kMantissaBits<Word> + zeros);
  }
  // The bits that the sample leaves free go half to finer values and half to larger ones.
  const int spare = kScaledBits<Word> - 1 - (highest_bit - lowest_bit);
  const Scaling scaling{Scaling::Kind::Binary, lowest_bit - spare / 2};
  return spare >= 0 && is_valid<Word>(scaling) ? std::optional(scaling) : std::nullopt;
}

}  // namespace

template <class Word>
Sample<Word>::Sample(std::span<const Word> words) {
  // Steps of the golden ratio fall in with no axis.
  std::uint32_t fraction = 0;
  for (Word& word : words_) {
    fraction += 0x9E3779B9U;
    word = words[std::uint64_t{fraction} * words.size() >> 32];
  }
}

template <class Word>
std::optional<Word> Sample<Word>::find_hole() const {
  const Range<Word> as_unsigned = range_of(words_, Word{0});
  if (as_unsigned.length() == 0) return as_unsigned.first;
  const Range<Word> as_signed = range_of(words_, kTopBit<Word>);
  std::optional<Word> hole;
  std::ptrdiff_t most = 1;
  for (const Word extreme :
       {as_unsigned.first, as_unsigned.last, as_signed.first, as_signed.last}) {
    const std::ptrdiff_t count = std::ranges::count(words_, extreme);
    if (count <= most) continue;
    Sample others = *this;
    others.drop(extreme, extreme);
    Word gap = ~Word{0};
    for (const Word word : others.words_) gap = std::min({gap, word - extreme, extreme - word});
    if (gap > shortest_range(others.words_).length() / 4) {
      hole = extreme;
      most = count;
    }
  }
  return hole;
}

template <class Word>
void Sample<Word>::drop(Word hole, Word other) {
  const auto kept = std::ranges::find_if(words_, [hole](Word word) { return word != hole; });
  const Word substitute = kept != words_.end() ? *kept : other;
  for (Word& word : words_) word = word == hole ? substitute : word;
}

template <class Word>
Word Sample<Word>::middle() const {
  const Range<Word> range = shortest_range(words_);
  if (range.length() == 0) return range.first;
  Word varying = 0;
  for (const Word word : words_) varying |= word ^ range.first;
  const Word shared_low_bits = (varying & -varying) - 1;
  // Words that fill a whole power of two, such as random bytes, fit only around its exact middle.
  const Word half = std::bit_floor(varying);
  if (range.length() >= half) {
    return (range.first & -half & ~half) | half | (range.first & shared_low_bits);
  }
  return range.first + ((range.length() / 2 + shared_low_bits) & ~shared_low_bits);
}

template <class Word>
bool Sample<Word>::has_both_signs() const {
  const Range<Word> range = range_of(words_, Word{0});
  return range.first < kTopBit<Word> && range.last >= kTopBit<Word>;
}

template <class Word>
std::optional<Scaling> Sample<Word>::find_scaling() const {
  std::array<Word, kSize> magnitudes = words_;
  for (Word& word : magnitudes) word &= ~kTopBit<Word>;
  const Range<Word> range = range_of(magnitudes, Word{0});
  if (const auto decimal = find_decimal_scaling<Word>(magnitudes, range)) return decimal;
  return find_binary_scaling<Word>(magnitudes, range);
}

template class Sample<std::uint32_t>;
template class Sample<std::uint64_t>;

}  // namespace chunkwise::internal::pack
