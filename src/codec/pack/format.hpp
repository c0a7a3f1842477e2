#pragma once

// The constants and records of docs/pack-format.md, which also defines the words used here.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/bytes.hpp"

namespace chunkwise::internal::pack {

static_assert(std::endian::native == std::endian::little, "pack copies numbers as they lie");

inline constexpr std::uint8_t kVersion = 1;
inline constexpr std::size_t kPageSize = 65536;
inline constexpr std::size_t kGroupSize = 64;
inline constexpr std::size_t kRowBytes = 64;
/// With a lag this long, no value depends on another in the same row of lanes.
inline constexpr std::size_t kLongLag = 16;

/// Values are computed on as words, `std::uint32_t` or `std::uint64_t`.
template <class Item>
using WordFor = std::conditional_t<sizeof(Item) == 8, std::uint64_t, std::uint32_t>;
template <class Word>
inline constexpr unsigned kBits = 8 * sizeof(Word);
template <class Word>
inline constexpr Word kTopBit = Word{1} << (kBits<Word> - 1);
template <class Word>
using FloatOf = std::conditional_t<sizeof(Word) == 4, float, double>;

/// One bit for each value of a group.
using GroupMask = std::uint64_t;
inline constexpr GroupMask kWholeGroup = ~GroupMask{0};

constexpr std::size_t count_groups(std::size_t values) {
  return (values + kGroupSize - 1) / kGroupSize;
}

enum class PageKind : std::uint8_t { Raw, Constant, Packed, PackedWithHoles };

/// How a page's floats are stored as integers: as multiples of 2^exponent or of 10^-exponent.
struct Scaling {
  enum class Kind : std::uint8_t { None, Binary, Decimal };

  Kind kind = Kind::None;
  int exponent = 0;
};

/// The encoder scales floats only to magnitudes of at most two to this power.
template <class Word>
inline constexpr int kScaledBits = sizeof(Word) == 4 ? 31 : 51;
template <class Word>
inline constexpr int kMaxDecimals = sizeof(Word) == 4 ? 10 : 22;

/// Whether the power is exact, and scales every nonzero word to a normal float.
template <class Word>
constexpr bool is_valid(Scaling scaling) {
  using Limits = std::numeric_limits<FloatOf<Word>>;
  switch (scaling.kind) {
    case Scaling::Kind::None:
      return scaling.exponent == 0;
    case Scaling::Kind::Binary:
      return scaling.exponent >= Limits::min_exponent - 1 &&
             scaling.exponent <= Limits::max_exponent - static_cast<int>(kBits<Word>);
    case Scaling::Kind::Decimal:
      return scaling.exponent >= 1 && scaling.exponent <= kMaxDecimals<Word>;
  }
  return false;
}

template <class Float>
constexpr Float power_of_ten(int exponent) {
  Float power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

enum class HoleCode : std::uint8_t { None, All, New, Same };

enum class Predictor : std::uint8_t { Base, Near, Far, Both };

struct Lags {
  std::size_t near = 1;
  std::size_t far = kLongLag;

  /// How far back the predictor looks.
  [[nodiscard]] constexpr std::size_t reach(Predictor predictor) const {
    return (predictor == Predictor::Near || predictor == Predictor::Both ? near : 0) +
           (predictor == Predictor::Far || predictor == Predictor::Both ? far : 0);
  }
};

/// A packed page's kind, its header, and the sizes of its stream.
constexpr std::size_t bytes_before_rows(std::size_t itemsize) {
  return sizeof(PageKind) + sizeof(Scaling::Kind) + 5 * sizeof(std::uint16_t) +
         std::max(itemsize, sizeof(std::uint32_t));
}

/// How one group, or a run of groups with no fields, is stored.
struct Descriptor {
  static constexpr unsigned kFlips = 1U << 14;
  static constexpr unsigned kPatches = 1U << 15;
  static constexpr unsigned kMaxRun = 63;

  static constexpr Descriptor of(unsigned low, unsigned high, Predictor predictor, unsigned flags) {
    return {static_cast<std::uint16_t>(low | high << 6 | static_cast<unsigned>(predictor) << 12 |
                                       flags)};
  }

  [[nodiscard]] constexpr unsigned low() const { return bits & 63U; }
  [[nodiscard]] constexpr unsigned high() const { return bits >> 6 & 63U; }
  [[nodiscard]] constexpr Predictor predictor() const { return Predictor(bits >> 12 & 3U); }
  [[nodiscard]] constexpr bool has(unsigned flags) const { return (bits & flags) != 0; }

  std::uint16_t bits = 0;
};

/// Throws DataError.
[[noreturn]] void fail_damaged(const char* problem);

/// Reads fields in order and never passes the end.
class Reader {
 public:
  explicit Reader(ByteView bytes) : next_(bytes.data()), end_(next_ + bytes.size()) {}

  ByteView take(std::size_t size) {
    if (size > this->size()) fail_damaged("it ends too early");
    next_ += size;
    return {next_ - size, size};
  }

  template <class T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  /// The bytes that are left.
  [[nodiscard]] const std::byte* data() const { return next_; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end_ - next_); }
  [[nodiscard]] bool at_end() const { return next_ == end_; }

 private:
  const std::byte* next_;
  const std::byte* end_;
};

/// Writes a field, for which the caller has made room, and moves `to` past it.
template <class T>
void put(std::byte*& to, T value) {
  std::memcpy(to, &value, sizeof(T));
  to += sizeof(T);
}

}  // namespace chunkwise::internal::pack
