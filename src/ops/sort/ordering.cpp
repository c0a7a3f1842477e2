#include "ops/sort/ordering.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <string_view>
#include <vector>

#include "base/coords.hpp"
#include "base/dtypes.hpp"
#include "base/text.hpp"
#include "codec/little_endian.hpp"
#include "ops/sort/keys.hpp"
#include "ops/sort/search_tree.hpp"

namespace chunkwise::internal {

namespace {

template <class Word>
constexpr Word kAllBits = std::numeric_limits<Word>::max();
template <class Word>
constexpr Word kSignBit = kAllBits<Word> ^ (kAllBits<Word> >> 1U);

// Each coding gives an element a key, which `<` puts in the element's order.

/// Bools, integers and times.
template <class Word>
struct IntegerCoding {
  explicit IntegerCoding(DType dtype)
      : flip(dtype.is_signed() || dtype.is_time() ? kSignBit<Word> : 0),
        turn(dtype.is_time() ? 1 : 0) {}

  [[nodiscard]] static constexpr std::size_t itemsize() { return sizeof(Word); }
  [[nodiscard]] Word key(const std::byte* element) const {
    return static_cast<Word>((load_little<Word>(element) ^ flip) - turn);
  }
  [[nodiscard]] Word bits(Word key) const { return static_cast<Word>((key + turn) ^ flip); }

  Word flip;
  /// Takes NaT round from the least to the greatest.
  Word turn;
};

template <class Word>
struct FloatCoding {
  static constexpr int kFractionBits = sizeof(Word) == 2 ? 10 : sizeof(Word) == 4 ? 23 : 52;
  static constexpr Word kInfinity = kAllBits<Word> >> (kFractionBits + 1) << kFractionBits;
  /// The keys that several elements share, whose bits they therefore do not tell.
  static constexpr Word kZero = kSignBit<Word>;
  static constexpr Word kNan = kAllBits<Word>;

  [[nodiscard]] static constexpr std::size_t itemsize() { return sizeof(Word); }
  [[nodiscard]] static Word key(const std::byte* element) {
    const auto value = load_little<Word>(element);
    const auto magnitude = static_cast<Word>(value & (kZero - 1));
    const auto negative = static_cast<Word>(-(value / kZero));
    const auto ordered = static_cast<Word>(kZero + ((magnitude ^ negative) - negative));
    return static_cast<Word>(ordered | -static_cast<Word>(magnitude > kInfinity));
  }
  [[nodiscard]] static Word bits(Word key) {
    return static_cast<Word>(key >= kZero ? key - kZero : -key);
  }
};

/// By real part and then imaginary part, except that those with a NaN come after all without.
template <class Word>
struct ComplexCoding {
  using Part = FloatCoding<Word>;

  [[nodiscard]] static constexpr std::size_t itemsize() { return 2 * sizeof(Word); }
  [[nodiscard]] static std::array<Word, 3> key(const std::byte* element) {
    const Word real = Part::key(element);
    const Word imag = Part::key(element + sizeof(Word));
    return {real == Part::kNan || imag == Part::kNan, real, imag};
  }
};

template <class Character>
struct FixedTextCoding {
  [[nodiscard]] std::size_t itemsize() const { return size; }
  [[nodiscard]] std::basic_string_view<Character> key(const std::byte* element) const {
    return {reinterpret_cast<const Character*>(element), size / sizeof(Character)};
  }

  std::size_t size;
};

struct StringCoding {
  [[nodiscard]] static constexpr std::size_t itemsize() { return sizeof(StringHandle); }
  [[nodiscard]] static std::string_view key(const std::byte* element) {
    return interned_string(load_little<StringHandle>(element));
  }
};

template <class Coding>
class CodedOrdering : public Ordering {
 public:
  CodedOrdering(Coding coding, bool descending) : coding_(coding), descending_(descending) {}

  void count_less(const Lanes& table, const std::byte* values, std::int64_t count, bool or_equal,
                  std::int64_t* out) const override {
    const auto write = [out](std::int64_t i, const Key&, std::int64_t place) { out[i] = place; };
    if (or_equal) {
      bisect(table, values, count, std::less_equal<>(), write);
    } else {
      bisect(table, values, count, std::less<>(), write);
    }
  }

  void contains(const Lanes& table, const std::byte* values, std::int64_t count,
                bool* out) const override {
    bisect(table, values, count, std::less<>(),
           [&](std::int64_t i, const Key& key, std::int64_t place) {
             out[i] = key_at(table.values, std::min(place, table.length - 1)) == key;
           });
  }

 protected:
  using Key = decltype(std::declval<Coding>().key(nullptr));

  [[nodiscard]] const Coding& coding() const { return coding_; }
  [[nodiscard]] bool is_descending() const { return descending_; }
  [[nodiscard]] Key key_at(const std::byte* values, std::int64_t position) const {
    return coding_.key(values + position * coding_.itemsize());
  }

 private:
  template <class Before, class Found>
  void bisect(const Lanes& table, const std::byte* values, std::int64_t count, Before before,
              Found found) const {
    const auto entry = [&](std::int64_t place) { return key_at(table.values, place); };
    if (table.length > count) return bisect_in(table.length, entry, values, count, before, found);
    // Each entry is compared many times, so its key is worked out beforehand.
    std::vector<Key> keys(table.length);
    for (std::int64_t place = 0; place < table.length; ++place) keys[place] = entry(place);
    const auto known = [first = keys.data()](std::int64_t place) { return first[place]; };
    bisect_in(table.length, known, values, count, before, found);
  }

  /// Several searches go in step and without branches, so that their waits for memory overlap.
  template <class Entry, class Before, class Found>
  void bisect_in(std::int64_t length, Entry entry, const std::byte* values, std::int64_t count,
                 Before before, Found found) const {
    constexpr std::int64_t kAtOnce = 8;
    for (std::int64_t first = 0; first < count; first += kAtOnce) {
      std::array<Key, kAtOnce> keys{};
      std::array<std::int64_t, kAtOnce> places{};
      for (std::int64_t i = 0; i < kAtOnce; ++i) {
        keys[i] = key_at(values, std::min(first + i, count - 1));
      }
      for (std::int64_t left = length + 1; left > 1; left -= left / 2) {
        const std::int64_t half = left / 2;
#pragma GCC unroll 8
        for (std::int64_t i = 0; i < kAtOnce; ++i) {
          places[i] +=
              half & -static_cast<std::int64_t>(before(entry(places[i] + half - 1), keys[i]));
        }
      }
      for (std::int64_t i = 0; i < std::min(kAtOnce, count - first); ++i) {
        found(first + i, keys[i], places[i]);
      }
    }
  }

  Coding coding_;
  bool descending_;
};

/// For keys that are unsigned integers, which are sorted with vector instructions.
template <class Coding>
class WordOrdering final : public CodedOrdering<Coding> {
 public:
  using CodedOrdering<Coding>::CodedOrdering;

  void sort(const Lanes& lanes, std::byte* sorted, Scratch& scratch) const override {
    if (lanes.length <= kShortLane) {
      place_by_counting(lanes, [&](std::int64_t first, std::int64_t from, std::int64_t to) {
        std::memcpy(sorted + (first + to) * sizeof(Word),
                    lanes.values + (first + from) * sizeof(Word), sizeof(Word));
      });
      return;
    }
    const Scratch::Frame frame(scratch);
    const Coding coding = this->coding();
    const Word reverse = reversal();
    const auto unsorted = scratch.take_array<Signed>(lanes.length);
    const auto spare = scratch.take_array<Signed>(lanes.length);
    const auto keys = scratch.take_array<Signed>(lanes.length);
    for (std::int64_t lane = 0; lane < lanes.count; ++lane) {
      const std::byte* values = lanes.values + lane * lanes.length * sizeof(Word);
      Word* out = reinterpret_cast<Word*>(sorted) + lane * lanes.length;
      Word has_negative_zero = 0;
#pragma omp simd reduction(| : has_negative_zero)
      for (std::size_t i = 0; i < keys.size(); ++i) {
        unsorted[i] = to_signed(coding.key(values + i * sizeof(Word)) ^ reverse);
        has_negative_zero |= load_little<Word>(values + i * sizeof(Word)) == kSignBit<Word> ? 1 : 0;
      }
      kernels_.sort(unsorted, spare.data(), keys.data());
#pragma omp simd
      for (std::size_t i = 0; i < keys.size(); ++i) {
        out[i] = coding.bits(static_cast<Word>(keys[i] ^ kLeast ^ reverse));
      }
      if constexpr (std::is_same_v<Coding, FloatCoding<Word>>) {
        if (has_negative_zero != 0) restore(Coding::kZero, values, keys, out);
        restore(Coding::kNan, values, keys, out);
      }
    }
  }

  void argsort(const Lanes& lanes, std::int64_t* order, Scratch& scratch) const override {
    if (lanes.length <= kShortLane) {
      place_by_counting(lanes, [order](std::int64_t first, std::int64_t from, std::int64_t to) {
        order[first + to] = from;
      });
      return;
    }
    const Scratch::Frame frame(scratch);
    const auto room = scratch.take_array<std::int64_t>(2 * lanes.length);
    for (std::int64_t first = 0; first < lanes.count * lanes.length; first += lanes.length) {
      argsort_lane(lanes.values + first * sizeof(Word), room, {order + first, room.size() / 2});
    }
  }

  void count_less(const Lanes& table, const std::byte* values, std::int64_t count, bool or_equal,
                  std::int64_t* out) const override {
    if (!suits_tree(table, count)) {
      return CodedOrdering<Coding>::count_less(table, values, count, or_equal, out);
    }
    search_tree(table, values, count, or_equal,
                [out](std::int64_t i, Signed place) { out[i] = place; });
  }

  void contains(const Lanes& table, const std::byte* values, std::int64_t count,
                bool* out) const override {
    if (!suits_tree(table, count))
      return CodedOrdering<Coding>::contains(table, values, count, out);
    search_tree(table, values, count, false,
                [=, coding = this->coding()](std::int64_t i, Signed place) {
                  const std::int64_t nearest = std::min<std::int64_t>(place, table.length - 1);
                  out[i] = coding.key(table.values + nearest * sizeof(Word)) ==
                           coding.key(values + i * sizeof(Word));
                });
  }

 private:
  using Word = CodedOrdering<Coding>::Key;
  using Signed = std::conditional_t<sizeof(Word) == 8, std::int64_t, std::int32_t>;

  static constexpr Signed kLeast = std::numeric_limits<Signed>::min();
  /// Up to this length, comparing all pairs costs less than starting a vectorised sort.
  static constexpr std::int64_t kShortLane = 16;

  static Signed to_signed(Word key) { return static_cast<Signed>(key) ^ kLeast; }

  [[nodiscard]] Word reversal() const { return this->is_descending() ? kAllBits<Word> : 0; }

  /// Building the tree must not cost more than it saves.
  static bool suits_tree(const Lanes& table, std::int64_t count) {
    return table.length <= std::min(SearchTree<Signed>::kMostKeys, count);
  }

  void write_keys(const std::byte* values, std::int64_t count, Signed* keys) const {
    const Coding coding = this->coding();
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i)
      keys[i] = to_signed(coding.key(values + i * sizeof(Word)));
  }

  /// Calls `found(position, place in the table)` for each value.
  template <class Found>
  void search_tree(const Lanes& table, const std::byte* values, std::int64_t count, bool or_equal,
                   Found found) const {
    constexpr std::int64_t kBatch = 1024;
    std::vector<Signed> entries(table.length);
    write_keys(table.values, table.length, entries.data());
    const SearchTree<Signed> tree(entries);
    std::array<Signed, kBatch> keys{};
    for (std::int64_t first = 0; first < count; first += kBatch) {
      const std::int64_t length = std::min(kBatch, count - first);
      write_keys(values + first * sizeof(Word), length, keys.data());
      tree.count_less(std::span(keys).first(round_up(length, 16)), or_equal);
#pragma omp simd
      for (std::int64_t i = 0; i < length; ++i) found(first + i, keys[i]);
    }
  }

  /// Sorts words that have a key above a position, which breaks ties and so makes the sort stable.
  /// `room` is twice as long as the lane.
  void argsort_lane(const std::byte* values, std::span<std::int64_t> room,
                    std::span<std::int64_t> order) const {
    static const auto sort_words = KeyKernels<std::int64_t>::best().sort;
    const auto key_of = [&, reverse = reversal()](std::int64_t place) -> std::uint64_t {
      return this->key_at(values, place) ^ reverse;
    };
    const std::int64_t length = std::ssize(order);
    std::uint64_t least = 0;
    std::uint64_t most = kAllBits<Word>;
    const int place_bits = static_cast<int>(std::bit_width(order.size() - 1));
    if constexpr (sizeof(Word) == 8) {
      std::swap(least, most);
      for (std::int64_t i = 0; i < length; ++i) {
        least = std::min(least, key_of(i));
        most = std::max(most, key_of(i));
      }
    }
    // Keys that are too far apart for that give up their low bits.
    const int lost = std::max(static_cast<int>(std::bit_width(most - least)) + place_bits - 63, 0);
    for (std::int64_t i = 0; i < length; ++i)
      room[i] = static_cast<std::int64_t>((key_of(i) - least) >> lost << place_bits) | i;
    sort_words(room.first(length), &room[length], order.data());

    const std::int64_t places = (std::int64_t{1} << place_bits) - 1;
    const auto in_full = [&](std::int64_t word) { return std::pair(key_of(word & places), word); };
    for (auto first = order.begin(); lost != 0 && first != order.end();) {
      const auto end = std::find_if(first + 1, order.end(),
                                    [&](std::int64_t word) { return (word ^ *first) > places; });
      if (!std::ranges::is_sorted(first, end, {}, in_full))
        std::ranges::sort(first, end, {}, in_full);
      first = end;
    }
    for (std::int64_t& word : order) word &= places;
  }

  /// Calls `place(first of the lane, position, sorted position)` for each element.
  template <class Place>
  void place_by_counting(const Lanes& lanes, Place place) const {
    const std::int64_t length = lanes.length;
    const Word reverse = reversal();
    std::array<Word, kShortLane> keys{};
    for (std::int64_t first = 0; first < lanes.count * length; first += length) {
      for (std::int64_t i = 0; i < length; ++i) {
        keys[i] = this->key_at(lanes.values, first + i) ^ reverse;
      }
      for (std::int64_t i = 0; i < length; ++i) {
        std::int64_t before = 0;
        for (std::int64_t j = 0; j < i; ++j) before += keys[j] <= keys[i] ? 1 : 0;
        for (std::int64_t j = i + 1; j < length; ++j) before += keys[j] < keys[i] ? 1 : 0;
        place(first, i, before);
      }
    }
  }

  /// Gives the sorted elements that share `key` their own bits back, in their first order.
  void restore(Word key, const std::byte* values, std::span<const Signed> keys, Word* out) const {
    const auto equal = std::ranges::equal_range(keys, to_signed(key ^ reversal()));
    Word* next = out + (equal.begin() - keys.begin());
    for (const Word* end = next + equal.size(); next != end; values += sizeof(Word)) {
      *next = load_little<Word>(values);
      next += this->key_at(values, 0) == key ? 1 : 0;
    }
  }

  KeyKernels<Signed> kernels_ = KeyKernels<Signed>::best();
};

template <class Coding>
class ComparingOrdering final : public CodedOrdering<Coding> {
 public:
  using CodedOrdering<Coding>::CodedOrdering;

  void sort(const Lanes& lanes, std::byte* sorted, Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const std::size_t itemsize = this->coding().itemsize();
    const auto order = scratch.take_array<std::int64_t>(lanes.length);
    for (std::int64_t lane = 0; lane < lanes.count; ++lane) {
      const std::size_t start = lane * lanes.length * itemsize;
      argsort({lanes.values + start, 1, lanes.length}, order.data(), scratch);
      permute(lanes.values + start, itemsize, order, sorted + start);
    }
  }

  void argsort(const Lanes& lanes, std::int64_t* order, Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const auto entries = scratch.take_array<Entry>(lanes.length);
    const auto is_before = [descending = this->is_descending()](const Entry& a, const Entry& b) {
      const auto comparison = a.key <=> b.key;
      return std::is_eq(comparison) ? a.position < b.position
                                    : std::is_lt(comparison) != descending;
    };
    for (std::int64_t lane = 0; lane < lanes.count; ++lane) {
      for (std::int64_t i = 0; i < lanes.length; ++i) {
        entries[i] = {this->key_at(lanes.values, lane * lanes.length + i), i};
      }
      std::sort(entries.begin(), entries.end(), is_before);
      for (const Entry& entry : entries) *order++ = entry.position;
    }
  }

 private:
  struct Entry {
    CodedOrdering<Coding>::Key key;
    std::int64_t position;
  };
};

template <class Coding>
std::shared_ptr<const Ordering> ordering_by(Coding coding, bool descending) {
  if constexpr (std::is_integral_v<decltype(coding.key(nullptr))>) {
    return std::make_shared<WordOrdering<Coding>>(coding, descending);
  } else {
    return std::make_shared<ComparingOrdering<Coding>>(coding, descending);
  }
}

}  // namespace

std::shared_ptr<const Ordering> ordering_of(DType dtype, bool descending) {
  const std::size_t size = dtype.itemsize();
  if (dtype == float16) return ordering_by(FloatCoding<std::uint16_t>(), descending);
  if (dtype == float32) return ordering_by(FloatCoding<std::uint32_t>(), descending);
  if (dtype == float64) return ordering_by(FloatCoding<std::uint64_t>(), descending);
  if (dtype == complex64) return ordering_by(ComplexCoding<std::uint32_t>(), descending);
  if (dtype == complex128) return ordering_by(ComplexCoding<std::uint64_t>(), descending);
  if (dtype == string_) return ordering_by(StringCoding(), descending);
  if (dtype.kind() == DType::Kind::Bytes) {
    return ordering_by(FixedTextCoding<char>{size}, descending);
  }
  if (dtype.is_text()) return ordering_by(FixedTextCoding<char32_t>{size}, descending);
  return visit_itemsize(
      size, [&]<class Word>(Word) { return ordering_by(IntegerCoding<Word>(dtype), descending); });
}

std::int64_t sorting_scratch(DType dtype, bool gives_order) {
  // An entry of ComparingOrdering and a position; or WordOrdering's two or three arrays of words.
  if (dtype.is_complex() || dtype.is_text()) return 40;
  if (gives_order) return 2 * sizeof(std::int64_t);
  return 3 * (dtype.itemsize() == 8 ? 8 : 4);
}

void permute(const std::byte* values, std::size_t itemsize, std::span<const std::int64_t> order,
             std::byte* out) {
  visit_size(itemsize, [&](auto size) {
    std::byte* to = out;
    for (const std::int64_t position : order) {
      std::memcpy(to, values + position * size, size);
      to += size;
    }
  });
}

}  // namespace chunkwise::internal
