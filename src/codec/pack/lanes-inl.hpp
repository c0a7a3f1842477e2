// Compiled once for each Highway target.
#if defined(CHUNKWISE_PACK_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CHUNKWISE_PACK_LANES_INL
#undef CHUNKWISE_PACK_LANES_INL
#else
#define CHUNKWISE_PACK_LANES_INL
#endif

#include "codec/pack/group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {

// Each lane of the 64-byte rows is a stream of bits. All lanes advance together, so one scalar
// position serves them all, and no width needs a routine of its own.

/// The vectors in a row, and the fields that a group adds to each lane.
template <class Word>
inline constexpr std::size_t kParts = kRowBytes / sizeof(Word) / kLanes<Word>;
template <class Word>
inline constexpr unsigned kSlots = kGroupSize * sizeof(Word) / kRowBytes;

/// Encoded bytes usually lie in main memory, in pieces too short for the processor to see ahead.
inline constexpr std::size_t kPrefetchBytes = 4096;

/// The address may be past the end of a buffer, since it is only a hint.
HWY_INLINE void prefetch(const void* from, std::size_t offset) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(from) + offset));
}

/// Words that depend on a number of bits. The loops here are bound by their count of instructions,
/// and filling a vector from a table takes one.
template <class Word>
struct BitTables {
  using Table = std::array<Word, kBits<Word> + 1>;

  constexpr BitTables() {
    for (unsigned bits = 0; bits <= kBits<Word>; ++bits) {
      count[bits] = bits;
      rest[bits] = kBits<Word> - bits;
      if (bits > 0) ones[bits] = 2 * ones[bits - 1] + 1;
      if (bits < kBits<Word>) power[bits] = Word{1} << bits;
    }
  }

  Table count{};
  Table rest{};
  Table ones{};
  Table power{};
  /// What stays of a row that is open, and of one that is full.
  std::array<Word, 2> stays{~Word{0}, 0};
};

template <class Word>
inline constexpr BitTables<Word> kTables;

/// A shift by no more than the whole word. `bits` is an entry of a table.
template <class Word>
class Shift {
 public:
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // These are `vpsllv` and `vpsrlv`, which give zero for a shift by the whole word.
  HWY_INLINE explicit Shift(Word bits) : bits_(splat(bits)) {}
  [[nodiscard]] HWY_INLINE Vec<Word> left(Vec<Word> words) const { return words << bits_; }
  [[nodiscard]] HWY_INLINE Vec<Word> right(Vec<Word> words) const { return words >> bits_; }

 private:
  Vec<Word> bits_;
#else
  HWY_INLINE explicit Shift(Word bits) : bits_(static_cast<int>(bits)) {}
  [[nodiscard]] HWY_INLINE Vec<Word> left(Vec<Word> words) const {
    return bits_ == kBits<Word> ? splat(Word{0}) : hn::ShiftLeftSame(words, bits_);
  }
  [[nodiscard]] HWY_INLINE Vec<Word> right(Vec<Word> words) const {
    return bits_ == kBits<Word> ? splat(Word{0}) : hn::ShiftRightSame(words, bits_);
  }

 private:
  int bits_;
#endif
};

/// Where the row that holds bit `position` of each lane begins.
template <class Word>
constexpr std::size_t row_offset(std::size_t position) {
  return (position & ~std::size_t{kBits<Word> - 1}) * (kRowBytes / kBits<Word>);
}

template <class Word>
class LaneWriter {
 public:
  explicit LaneWriter(std::byte* rows) : rows_(rows) { open_row_.fill(splat(Word{0})); }

  /// Appends bits `low` to `high` of each residual. May write one row past `size()`.
  HWY_INLINE void write(const Group<Word>& residuals, std::size_t low, std::size_t high) {
    const std::size_t width = high - low + 1;
    const auto bias = splat(kTables<Word>.power[high]);
    const Shift<Word> by_low(kTables<Word>.count[low]);
    if (width <= kBits<Word> / 4) {
      write_joined<4>(residuals, bias, by_low, width);
    } else if (width <= kBits<Word> / 2) {
      write_joined<2>(residuals, bias, by_low, width);
    } else {
      write_joined<1>(residuals, bias, by_low, width);
    }
  }

  /// The bytes in all rows that were begun.
  [[nodiscard]] HWY_INLINE std::size_t size() const {
    return row_offset<Word>(position_ + kBits<Word> - 1);
  }

  HWY_INLINE void flush() {
    CHUNKWISE_UNROLL
    for (std::size_t part = 0; part < kParts<Word>; ++part) {
      store(open_row_[part], row() + part * kLanes<Word>);
    }
  }

 private:
  /// Narrow fields move `kJoined` at a time.
  template <unsigned kJoined>
  HWY_INLINE void write_joined(const Group<Word>& residuals, Vec<Word> bias, Shift<Word> by_low,
                               std::size_t width) {
    const Shift<Word> by_width(kTables<Word>.count[width]);
    CHUNKWISE_UNROLL
    for (unsigned slot = 0; slot < kSlots<Word>; slot += kJoined) {
      const std::size_t offset = position_ % kBits<Word>;
      const Shift<Word> by_offset(kTables<Word>.count[offset]);
      const Shift<Word> by_rest(kTables<Word>.rest[offset]);
      const auto stays = splat(kTables<Word>.stays[(offset + kJoined * width) / kBits<Word>]);
      prefetch(row(), kPrefetchBytes);
      CHUNKWISE_UNROLL
      for (std::size_t part = 0; part < kParts<Word>; ++part) {
        auto bits = splat(Word{0});
        CHUNKWISE_UNROLL
        for (unsigned i = 1; i <= kJoined; ++i) {
          const auto field =
              by_low.right(residuals[(slot + kJoined - i) * kParts<Word> + part] + bias);
          bits = i == 1 ? field : by_width.left(bits) | field;
        }
        const auto filled = open_row_[part] | by_offset.left(bits);
        store(filled, row() + part * kLanes<Word>);
        open_row_[part] = hn::OrAnd(by_rest.right(bits), filled, stays);
      }
      position_ += kJoined * width;
    }
  }

  [[nodiscard]] HWY_INLINE Word* row() const {
    return reinterpret_cast<Word*>(rows_ + row_offset<Word>(position_));
  }

  std::byte* rows_;
  std::size_t position_ = 0;
  Vectors<Word, kParts<Word>> open_row_;
};

template <class Word>
class LaneReader {
 public:
  /// One more row must be readable after `rows`.
  explicit LaneReader(ByteView rows)
      : rows_(rows.data()), end_(rows.size() / kRowBytes * kBits<Word>) {}

  /// The inverse of `LaneWriter::write`. `high` is at least `low` and less than the word's bits.
  HWY_INLINE void read(Group<Word>& residuals, std::size_t low, std::size_t high) {
    const std::size_t width = high - low + 1;
    if (position_ + width * kSlots<Word> > end_) fail_damaged("a group's fields do not fit");
    const auto bias = splat(kTables<Word>.power[high]);
    const Shift<Word> by_low(kTables<Word>.count[low]);
    if (width <= kBits<Word> / 4) {
      read_joined<4>(residuals, bias, by_low, width);
    } else if (width <= kBits<Word> / 2) {
      read_joined<2>(residuals, bias, by_low, width);
    } else {
      read_joined<1>(residuals, bias, by_low, width);
    }
  }

  [[nodiscard]] HWY_INLINE bool in_last_row() const { return end_ - position_ < kBits<Word>; }

 private:
  template <unsigned kJoined>
  HWY_INLINE void read_joined(Group<Word>& residuals, Vec<Word> bias, Shift<Word> by_low,
                              std::size_t width) {
    const Shift<Word> by_width(kTables<Word>.count[width]);
    const auto wanted = splat(kTables<Word>.ones[width]);
    CHUNKWISE_UNROLL
    for (unsigned slot = 0; slot < kSlots<Word>; slot += kJoined) {
      const std::size_t offset = position_ % kBits<Word>;
      const Shift<Word> by_offset(kTables<Word>.count[offset]);
      const Shift<Word> by_rest(kTables<Word>.rest[offset]);
      const auto* row = reinterpret_cast<const Word*>(rows_ + row_offset<Word>(position_));
      prefetch(row, kPrefetchBytes);
      position_ += kJoined * width;
      CHUNKWISE_UNROLL
      for (std::size_t part = 0; part < kParts<Word>; ++part, row += kLanes<Word>) {
        auto bits = by_offset.right(load(row)) | by_rest.left(load(row + kRowBytes / sizeof(Word)));
        CHUNKWISE_UNROLL
        for (unsigned i = 0; i < kJoined; ++i) {
          if (i > 0) bits = by_width.right(bits);
          residuals[(slot + i) * kParts<Word> + part] = by_low.left(bits & wanted) - bias;
        }
      }
    }
  }

  const std::byte* rows_;
  std::size_t end_;
  std::size_t position_ = 0;
};

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
