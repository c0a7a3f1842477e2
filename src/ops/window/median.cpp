// A stretch of a lane is sorted once. A window is then a set of ranks, held as bits, and its median
// moves by a few members at each step. Windows slide along their longest axis.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ops/sort/keys.hpp"
#include "ops/window/loops.hpp"

namespace chunkwise::internal {

namespace {

/// A set of ranks, with a cursor on one of them.
class Members {
 public:
  /// For the ranks from 1 to `most`. One more at each end spares the searches a check.
  Members(Scratch& scratch, std::int64_t most)
      : bits_(scratch.take_array<std::uint64_t>(most / 64 + 2)) {
    std::ranges::fill(bits_, 0);
    flip(0);
    flip(most + 1);
  }

  /// `change` is 1 to add the rank and -1 to remove it. The rank 0 stands for NaN, and is ignored.
  void change(std::int64_t rank, int change) {
    const bool counts = rank != 0;
    bits_[rank >> 6] ^= std::uint64_t{counts} << (rank & 63);
    size_ += counts ? change : 0;
    up_to_cursor_ += (counts & (rank <= cursor_)) != 0 ? change : 0;
  }

  [[nodiscard]] std::int64_t size() const { return size_; }

  /// The member that has `place` members before it.
  std::int64_t at(std::int64_t place) {
    for (; up_to_cursor_ <= place; ++up_to_cursor_) cursor_ = after(cursor_);
    cursor_ = before(cursor_ + 1);
    for (; up_to_cursor_ > place + 1; --up_to_cursor_) cursor_ = before(cursor_);
    return cursor_;
  }

  [[nodiscard]] std::int64_t after(std::int64_t rank) const {
    std::int64_t word = ++rank >> 6;
    std::uint64_t bits = bits_[word] >> (rank & 63) << (rank & 63);
    while (bits == 0) bits = bits_[++word];
    return word * 64 + std::countr_zero(bits);
  }

 private:
  void flip(std::int64_t rank) { bits_[rank >> 6] ^= std::uint64_t{1} << (rank & 63); }

  [[nodiscard]] std::int64_t before(std::int64_t rank) const {
    std::int64_t word = --rank >> 6;
    std::uint64_t bits = bits_[word] << (63 - (rank & 63)) >> (63 - (rank & 63));
    while (bits == 0) bits = bits_[--word];
    return word * 64 + 63 - std::countl_zero(bits);
  }

  std::span<std::uint64_t> bits_;
  std::int64_t size_ = 0;
  std::int64_t cursor_ = 0;
  std::int64_t up_to_cursor_ = 0;
};

struct Ranked {
  /// Of each value, from 1; 0 for NaN.
  std::span<std::int64_t> ranks;
  /// The value of each rank.
  std::span<double> sorted;
};

Ranked ranked(std::span<const double> values, Scratch& scratch) {
  static const auto sort = KeyKernels<std::int64_t>::best().sort;
  const KeyCoding<std::int64_t> coding(float64);
  // The low bits of a key give way to the value's place.
  const std::int64_t place_bits = static_cast<std::int64_t>(std::bit_ceil(values.size())) - 1;
  const auto keys = scratch.take_array<std::int64_t>(values.size());
  std::size_t count = 0;
  for (std::int64_t place = 0; place < std::ssize(values); ++place) {
    keys[count] =
        (coding.bits_of(std::bit_cast<std::int64_t>(values[place])) & ~place_bits) | place;
    count += std::isnan(values[place]) ? 0 : 1;
  }
  const auto order = scratch.take_array<std::int64_t>(count);
  const Ranked result{scratch.take_array<std::int64_t>(values.size()),
                      scratch.take_array<double>(count + 1)};
  if (count != 0) sort(keys.first(count), result.ranks.data(), order.data());
  const auto value_of = [&](std::int64_t key) { return values[key & place_bits]; };
  if (!std::ranges::is_sorted(order, {}, value_of)) {
    // Some values differ only in the bits that gave way.
    for (auto first = order.begin(); first != order.end();) {
      const auto end = std::find_if(first, order.end(),
                                    [&](auto key) { return ((key ^ *first) & ~place_bits) != 0; });
      std::ranges::sort(first, end, {}, value_of);
      first = end;
    }
  }
  std::ranges::fill(result.ranks, 0);
  for (std::size_t i = 0; i < count; ++i) {
    result.ranks[order[i] & place_bits] = static_cast<std::int64_t>(i) + 1;
    result.sorted[i + 1] = value_of(order[i]);
  }
  return result;
}

/// How many windows share one sort. More would leave too many ranks between the members.
std::int64_t windows_per_stretch(std::int64_t length) {
  return std::max<std::int64_t>(3 * length, 48);
}

template <class T>
void slide_as(const WindowBox& box) {
  const Coords& window = box.rule.window;
  const int axis = box.rule.longest_axis();
  const std::int64_t length = window[axis];
  Coords shape = box.shape;
  for (int i = 0; i < shape.size(); ++i) shape[i] -= window[i] - 1;
  const Coords in_steps = dense_strides(box.shape, 1);
  const Coords out_steps = dense_strides(shape, 1);
  // The values that enter a window at each step, by their offsets.
  Coords face = window;
  face[axis] = 1;
  const std::int64_t width = product(face);
  const auto offsets = box.scratch.take_array<std::int64_t>(width);
  for (std::int64_t i = 0; i < width; ++i) offsets[i] = dot(unravel(i, face), in_steps);

  const auto slide = [&](const T* in, T* out, std::int64_t count) {
    const Scratch::Frame frame(box.scratch);
    const auto values = box.scratch.take_array<double>((count + length - 1) * width);
    for (std::int64_t i = 0; i < width; ++i) {
      for (std::int64_t row = 0; row < count + length - 1; ++row)
        values[row * width + i] = in[offsets[i] + row * in_steps[axis]];
    }
    const auto [ranks, sorted] = ranked(values, box.scratch);
    Members members(box.scratch, std::ssize(sorted));
    const std::int64_t* leaving = ranks.data();
    const std::int64_t* entering = leaving;
    for (std::int64_t i = 0; i < (length - 1) * width; ++i) members.change(*entering++, 1);
    for (; count > 0; --count, out += out_steps[axis]) {
      for (std::int64_t i = 0; i < width; ++i) members.change(*entering++, 1);
      *out = std::numeric_limits<T>::quiet_NaN();
      if (members.size() >= box.rule.min_count) {
        const std::int64_t lower = members.at((members.size() - 1) / 2);
        const auto low = static_cast<T>(sorted[lower]);
        const auto high =
            static_cast<T>(sorted[members.size() % 2 != 0 ? lower : members.after(lower)]);
        // Adding 0 makes both zeros one, since their order is open.
        *out = (low == high ? low : (low + high) / 2) + 0;
      }
      for (std::int64_t i = 0; i < width; ++i) members.change(*leaving++, -1);
    }
  };

  // Neighbouring lanes take their turns at a stretch, while its cache lines are there.
  const std::int64_t stretch = windows_per_stretch(length);
  Coords stretches = shape;
  stretches[axis] = ceil_div(shape[axis], stretch);
  Coords next(shape.size(), 0);
  do {
    Coords start = next;
    start[axis] *= stretch;
    slide(reinterpret_cast<const T*>(box.values) + dot(start, in_steps),
          reinterpret_cast<T*>(box.results) + dot(start, out_steps),
          std::min(stretch, shape[axis] - start[axis]));
  } while (advance(next, stretches));
}

}  // namespace

void slide_medians(const WindowBox& box) {
  if (slide_short_medians(box)) return;
  box.dtype == float32 ? slide_as<float>(box) : slide_as<double>(box);
}

std::int64_t median_scratch_bytes(const WindowRule& rule, const Coords& shape) {
  constexpr std::int64_t kBytesPerValue = 6 * sizeof(double);
  const int axis = rule.longest_axis();
  const std::int64_t length = rule.window[axis];
  const std::int64_t rows = std::min(windows_per_stretch(length) + length, shape[axis]);
  // Short windows take a strip of values and one of results instead.
  const bool has_strips = goes_in_strips(product(shape) / shape[axis], shape[axis]);
  return std::max(product(rule.window) / length * rows * kBytesPerValue,
                  has_strips ? kStrip * shape[axis] * kBytesPerValue : 0);
}

}  // namespace chunkwise::internal
