#include "base/planes.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/bytes.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/planes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// memcpy's set-up costs as much as a short row, and it is the best there is for a longer one.
constexpr std::size_t kLongRow = 2048;

/// For rows of `kBytes` to twice that, as two moves that may overlap.
template <std::size_t kBytes>
void copy_short_rows(std::uint8_t* to, std::int64_t to_stride, const std::uint8_t* from,
                     std::int64_t from_stride, std::int64_t rows, std::size_t row_bytes) {
  const std::size_t last = row_bytes - kBytes;
  for (std::int64_t row = 0; row < rows; ++row, to += to_stride, from += from_stride) {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + last, from + last, kBytes);
  }
}

/// The CPU does not foresee short rows that lie far apart, as a block's do in a large array.
class RowPrefetcher {
 public:
  RowPrefetcher(const std::uint8_t* plane, RowSteps steps, std::int64_t rows, std::size_t row_bytes)
      : plane_(reinterpret_cast<std::uintptr_t>(plane)),
        steps_(steps),
        rows_(rows),
        row_bytes_(row_bytes),
        needed_(row_bytes <= kLongRow && steps.row >= kFarApart &&
                steps.row >= 2 * static_cast<std::int64_t>(row_bytes)) {}

  HWY_INLINE void look_ahead_of(std::int64_t row) const {
    if (!needed_) return;
    row += std::min(kRowsAhead, rows_);
    const std::uintptr_t first =
        plane_ + (row < rows_ ? row * steps_.row : steps_.next_plane + (row - rows_) * steps_.row);
    for (std::uintptr_t line = first & -kCacheLine; line < first + row_bytes_; line += kCacheLine) {
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
    }
  }

 private:
  static constexpr std::int64_t kRowsAhead = 16;
  static constexpr std::int64_t kFarApart = 1024;

  std::uintptr_t plane_;
  RowSteps steps_;
  std::int64_t rows_;
  std::size_t row_bytes_;
  bool needed_;
};

void copy_rows_simd(std::uint8_t* to, RowSteps to_steps, const std::uint8_t* from,
                    RowSteps from_steps, std::int64_t rows, std::size_t row_bytes) {
  if (row_bytes >= 8 && row_bytes < 64) {
    auto* copy = copy_short_rows<32>;
    if (row_bytes < 32) copy = copy_short_rows<16>;
    if (row_bytes < 16) copy = copy_short_rows<8>;
    copy(to, to_steps.row, from, from_steps.row, rows, row_bytes);
    return;
  }
  const hn::ScalableTag<std::uint8_t> d;
  const std::size_t lanes = hn::Lanes(d);
  const bool use_memcpy = row_bytes < lanes || row_bytes > kLongRow;
  const RowPrefetcher written(to, to_steps, rows, row_bytes);
  const RowPrefetcher read(from, from_steps, rows, row_bytes);
  for (std::int64_t row = 0; row < rows; ++row, to += to_steps.row, from += from_steps.row) {
    written.look_ahead_of(row);
    read.look_ahead_of(row);
    if (use_memcpy) {
      std::memcpy(to, from, row_bytes);
      continue;
    }
    const std::size_t last = row_bytes - lanes;
    for (std::size_t i = 0; i < last; i += lanes) hn::StoreU(hn::LoadU(d, from + i), d, to + i);
    hn::StoreU(hn::LoadU(d, from + last), d, to + last);
  }
}

#if HWY_TARGET != HWY_SCALAR && !HWY_HAVE_SCALABLE
/// A vector of pieces of 16 bytes, which lie `stride` apart.
template <class D>
HWY_INLINE hn::Vec<D> load_pieces(D d, const std::uint8_t* from, std::int64_t stride) {
  constexpr std::int64_t kPieces = hn::MaxLanes(D()) / 16;
  if constexpr (kPieces == 1) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_pieces(half, from + kPieces / 2 * stride, stride),
                       load_pieces(half, from, stride));
  }
}
#endif

/// Writes `kBytes` of each of 16 / sizeof(T) rows. Each 16 bytes of a vector hold a square, which
/// is transposed by interleaving its rows log2(side) times.
template <class T, int kBytes>
HWY_INLINE void transpose_squares(std::uint8_t* to, std::int64_t to_stride,
                                  const std::uint8_t* from, std::int64_t from_stride) {
  constexpr int kSide = 16 / sizeof(T);
#if HWY_TARGET == HWY_SCALAR || HWY_HAVE_SCALABLE
  for (int r = 0; r < kSide; ++r) {
    for (int c = 0; c < kBytes / 16 * kSide; ++c) {
      std::memcpy(to + r * to_stride + c * sizeof(T), from + c * from_stride + r * sizeof(T),
                  sizeof(T));
    }
  }
#else
  const hn::FixedTag<T, kBytes / sizeof(T)> d;
  const hn::FixedTag<std::uint8_t, kBytes> bytes;
  std::array<hn::Vec<decltype(d)>, kSide> rows{};
#pragma GCC unroll 16
  for (int r = 0; r < kSide; ++r)
    rows[r] = hn::BitCast(d, load_pieces(bytes, from + r * from_stride, kSide * from_stride));
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    const auto before = rows;
#pragma GCC unroll 8
    for (int r = 0; r < kSide / 2; ++r) {
      rows[2 * r] = hn::InterleaveLower(d, before[r], before[r + kSide / 2]);
      rows[2 * r + 1] = hn::InterleaveUpper(d, before[r], before[r + kSide / 2]);
    }
  }
#pragma GCC unroll 16
  for (int r = 0; r < kSide; ++r)
    hn::StoreU(hn::BitCast(bytes, rows[r]), bytes, to + r * to_stride);
#endif
}

template <class T>
void transpose_typed(std::uint8_t* to, std::int64_t to_stride, const std::uint8_t* from,
                     std::int64_t from_stride, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kItem = sizeof(T);
  constexpr std::int64_t kSide = 16 / kItem;
  // One cache line of each destination row at a time, so few source lines are in use at once.
  constexpr std::int64_t kBand = 64 / kItem;
  constexpr int kVector = std::clamp<int>(HWY_MAX_BYTES, 16, 64);
  const std::int64_t whole_rows = rows / kSide * kSide;
  const std::int64_t whole_columns = columns / kSide * kSide;
  for (std::int64_t band = 0; band < whole_columns; band += kBand) {
    const std::int64_t end = std::min(band + kBand, whole_columns);
    for (std::int64_t r = 0; r < whole_rows; r += kSide) {
      std::int64_t c = band;
      for (; c + kVector / kItem <= end; c += kVector / kItem) {
        transpose_squares<T, kVector>(to + r * to_stride + c * kItem, to_stride,
                                      from + c * from_stride + r * kItem, from_stride);
      }
      for (; c < end; c += kSide) {
        transpose_squares<T, 16>(to + r * to_stride + c * kItem, to_stride,
                                 from + c * from_stride + r * kItem, from_stride);
      }
    }
  }
  for (std::int64_t r = whole_columns == columns ? whole_rows : 0; r < rows; ++r) {
    for (std::int64_t c = r < whole_rows ? whole_columns : 0; c < columns; ++c) {
      std::memcpy(to + r * to_stride + c * kItem, from + c * from_stride + r * kItem, kItem);
    }
  }
}

void transpose_simd(std::uint8_t* to, std::int64_t to_stride, const std::uint8_t* from,
                    std::int64_t from_stride, std::int64_t rows, std::int64_t columns,
                    std::size_t itemsize) {
  auto* transpose = transpose_typed<std::uint64_t>;
  if (itemsize == 1) transpose = transpose_typed<std::uint8_t>;
  if (itemsize == 2) transpose = transpose_typed<std::uint16_t>;
  if (itemsize == 4) transpose = transpose_typed<std::uint32_t>;
  transpose(to, to_stride, from, from_stride, rows, columns);
}

}  // namespace
}  // namespace chunkwise::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal {

HWY_EXPORT(copy_rows_simd);
HWY_EXPORT(transpose_simd);

void copy_rows(std::byte* to, RowSteps to_steps, const std::byte* from, RowSteps from_steps,
               std::int64_t rows, std::size_t row_bytes) {
  HWY_DYNAMIC_DISPATCH(copy_rows_simd)(reinterpret_cast<std::uint8_t*>(to), to_steps,
                                       reinterpret_cast<const std::uint8_t*>(from), from_steps,
                                       rows, row_bytes);
}

void transpose_plane(std::byte* to, std::int64_t to_stride, const std::byte* from,
                     std::int64_t from_stride, std::int64_t rows, std::int64_t columns,
                     std::size_t itemsize) {
  HWY_DYNAMIC_DISPATCH(transpose_simd)(reinterpret_cast<std::uint8_t*>(to), to_stride,
                                       reinterpret_cast<const std::uint8_t*>(from), from_stride,
                                       rows, columns, itemsize);
}

}  // namespace chunkwise::internal
#endif
