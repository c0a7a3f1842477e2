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
// position serves them all, and no width needs a branch or a routine of its own.

/// The vectors in a row, and the fields that a group adds to each lane.
template <class Word>
inline constexpr std::size_t kParts = kRowBytes / sizeof(Word) / kLanes<Word>;
template <class Word>
inline constexpr unsigned kSlots = kGroupSize * sizeof(Word) / kRowBytes;

/// Fields this narrow move four at a time.
template <class Word>
inline constexpr unsigned kNarrow = kBits<Word> / 4;

/// Encoded bytes usually lie in main memory, in pieces too short for the processor to see ahead.
inline constexpr std::size_t kPrefetchBytes = 4096;

/// The address may be past the end of a buffer, since it is only a hint.
HWY_INLINE void prefetch(const void* from, std::size_t offset) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(from) + offset));
}

template <class Word>
class LaneWriter {
 public:
  explicit LaneWriter(std::byte* rows) : rows_(rows) { open_row_.fill(splat(Word{0})); }

  /// Appends bits `low` to `high` of each residual. May write one row past `size()`.
  HWY_INLINE void write(const Group<Word>& residuals, unsigned low, unsigned high) {
    const unsigned width = high - low + 1;
    const auto bias = splat(Word{1} << high);
    if (width <= kNarrow<Word>) {
      write_joined<4>(residuals, bias, low, width);
    } else {
      write_joined<1>(residuals, bias, low, width);
    }
  }

  /// The bytes in all rows that were begun.
  [[nodiscard]] HWY_INLINE std::size_t size() const {
    return (position_ + kBits<Word> - 1) / kBits<Word> * kRowBytes;
  }

  HWY_INLINE void flush() {
    CHUNKWISE_UNROLL
    for (std::size_t part = 0; part < kParts<Word>; ++part) store_part(open_row_[part], part);
  }

 private:
  template <unsigned kJoined>
  HWY_INLINE void write_joined(const Group<Word>& residuals, Vec<Word> bias, unsigned low,
                               unsigned width) {
    CHUNKWISE_UNROLL
    for (unsigned slot = 0; slot < kSlots<Word>; slot += kJoined) {
      const unsigned offset = position_ % kBits<Word>;
      const bool fills_row = offset + kJoined * width >= kBits<Word>;
      const auto stays = splat(Word{fills_row} - 1);
      prefetch(rows_, position_ / kBits<Word> * kRowBytes + kPrefetchBytes);
      CHUNKWISE_UNROLL
      for (std::size_t part = 0; part < kParts<Word>; ++part) {
        auto bits = splat(Word{0});
        CHUNKWISE_UNROLL
        for (unsigned i = 1; i <= kJoined; ++i) {
          const auto field = residuals[(slot + kJoined - i) * kParts<Word> + part] + bias;
          if (i > 1) bits = hn::ShiftLeftSame(bits, width);
          bits = bits | hn::ShiftRightSame(field, low);
        }
        const auto row = open_row_[part] | hn::ShiftLeftSame(bits, offset);
        store_part(row, part);
        // Two steps, since a shift by the whole word is undefined.
        const auto spilled = hn::ShiftRightSame(hn::ShiftRight<1>(bits), kBits<Word> - 1 - offset);
        open_row_[part] = hn::OrAnd(spilled, row, stays);
      }
      position_ += kJoined * width;
    }
  }

  HWY_INLINE void store_part(Vec<Word> vector, std::size_t part) {
    std::byte* row = rows_ + position_ / kBits<Word> * kRowBytes;
    store(vector, reinterpret_cast<Word*>(row) + part * kLanes<Word>);
  }

  std::byte* rows_;
  std::size_t position_ = 0;
  std::array<Vec<Word>, kParts<Word>> open_row_;
};

template <class Word>
class LaneReader {
 public:
  explicit LaneReader(ByteView rows)
      : rows_(rows.data()), end_(rows.size() / kRowBytes * kBits<Word>) {}

  /// The inverse of `LaneWriter::write`.
  HWY_INLINE void read(Group<Word>& residuals, unsigned low, unsigned high) {
    const unsigned width = high - low + 1;
    if (high >= kBits<Word> || position_ + width * kSlots<Word> > end_) {
      fail_damaged("a group's fields do not fit");
    }
    const Word bias = Word{1} << high;
    const auto wanted = splat<Word>(2 * bias - (Word{1} << low));
    if (width <= kNarrow<Word>) {
      read_joined<4>(residuals, splat(bias), wanted, low, width);
    } else {
      read_joined<1>(residuals, splat(bias), wanted, low, width);
    }
  }

  [[nodiscard]] HWY_INLINE bool in_last_row() const { return end_ - position_ < kBits<Word>; }

 private:
  template <unsigned kJoined>
  HWY_INLINE void read_joined(Group<Word>& residuals, Vec<Word> bias, Vec<Word> wanted,
                              unsigned low, unsigned width) {
    CHUNKWISE_UNROLL
    for (unsigned slot = 0; slot < kSlots<Word>; slot += kJoined) {
      const unsigned offset = position_ % kBits<Word>;
      const Word* first = row_at(position_);
      prefetch(first, kPrefetchBytes);
      position_ += kJoined * width;
      // If this is the same row, its bits land above the fields and are masked away.
      const Word* last = row_at(position_ - 1);
      CHUNKWISE_UNROLL
      for (std::size_t part = 0; part < kParts<Word>; ++part) {
        auto bits = hn::ShiftRightSame(load(first + part * kLanes<Word>), offset) |
                    hn::ShiftLeftSame(load(last + part * kLanes<Word>), -offset % kBits<Word>);
        CHUNKWISE_UNROLL
        for (unsigned i = 0; i < kJoined; ++i) {
          if (i > 0) bits = hn::ShiftRightSame(bits, width);
          residuals[(slot + i) * kParts<Word> + part] =
              (hn::ShiftLeftSame(bits, low) & wanted) - bias;
        }
      }
    }
  }

  [[nodiscard]] HWY_INLINE const Word* row_at(std::size_t position) const {
    return reinterpret_cast<const Word*>(rows_ + position / kBits<Word> * kRowBytes);
  }

  const std::byte* rows_;
  std::size_t end_;
  std::size_t position_ = 0;
};

}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
