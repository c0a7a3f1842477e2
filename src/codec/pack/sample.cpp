#include "codec/pack/sample.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "codec/pack/format.hpp"

namespace chunkwise::internal::pack {
namespace {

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
std::optional<int> Sample<Word>::find_exponent() const {
  using Limits = std::numeric_limits<FloatOf<Word>>;
  constexpr int kMantissaBits = Limits::digits - 1;
  // Over fewer doublings than this, floats are as evenly spaced as integers, and faster.
  constexpr int kLeastSpread = 3;

  Word least = ~Word{0};
  Word greatest = 0;
  for (const Word word : words_) {
    least = std::min<Word>(least, word & ~kTopBit<Word>);
    greatest = std::max<Word>(greatest, word & ~kTopBit<Word>);
  }
  const auto exponent_of = [](Word word) {
    return static_cast<int>((word & ~kTopBit<Word>) >> kMantissaBits) - (Limits::max_exponent - 1);
  };
  if (exponent_of(greatest) - exponent_of(least) < kLeastSpread) return std::nullopt;

  int lowest_bit = exponent_of(greatest);
  for (const Word word : words_) {
    if (word == 0) continue;
    const int zeros = std::countr_zero(word | Word{1} << kMantissaBits);
    lowest_bit = std::min(lowest_bit, exponent_of(word) - kMantissaBits + zeros);
  }
  // The bits that the sample leaves free go half to finer values and half to larger ones.
  const int spare = static_cast<int>(kBits<Word>) - 2 - (exponent_of(greatest) - lowest_bit);
  const int exponent = lowest_bit - spare / 2;
  if (spare < 0 || exponent < kMinExponent<Word> || exponent > kMaxExponent<Word>) {
    return std::nullopt;
  }
  return exponent;
}

template class Sample<std::uint32_t>;
template class Sample<std::uint64_t>;

}  // namespace chunkwise::internal::pack
