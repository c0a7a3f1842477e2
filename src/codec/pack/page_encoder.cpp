#include <optional>

#include "codec/pack/page.hpp"
#include "codec/pack/sample.hpp"
#include "codec/pack/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/pack/page_encoder.cpp"
#include <hwy/foreach_target.h>
#include "codec/pack/holes-inl.hpp"
#include "codec/pack/planner-inl.hpp"
#include "codec/pack/scaling-inl.hpp"
#include "codec/pack/stream_encoder-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {
namespace {

/// The values as words, with the last one repeated to fill its group.
template <class Item>
std::span<const WordFor<Item>> as_words(ByteView values, Scratch& scratch) {
  using Word = WordFor<Item>;
  const std::size_t count = values.size() / sizeof(Item);
  if (sizeof(Item) == sizeof(Word) && count % kGroupSize == 0 && is_aligned<Word>(values)) {
    return {reinterpret_cast<const Word*>(values.data()), count};
  }
  const auto words = scratch.take_array<Word>(count_groups(count) * kGroupSize);
  if constexpr (sizeof(Item) == sizeof(Word)) {
    std::memcpy(words.data(), values.data(), values.size());
  } else {
    const auto* items = reinterpret_cast<const Item*>(values.data());
    const std::size_t grouped = is_aligned<Item>(values) ? count / kGroupSize * kGroupSize : 0;
    for (std::size_t start = 0; start < grouped; start += kGroupSize) {
      CHUNKWISE_UNROLL
      for (std::size_t i = 0; i < kGroupSize; i += kLanes<Word>) {
        store(load_words(items + start + i), words.data() + start + i);
      }
    }
    Reader rest(values.subspan(grouped * sizeof(Item)));
    for (std::size_t i = grouped; i < count; ++i) words[i] = static_cast<Word>(rest.read<Item>());
  }
  std::fill(words.begin() + count, words.end(), words[count - 1]);
  return words;
}

/// The page's floats as integers, if every one of them comes back exactly.
template <class Word>
std::optional<Page<Word>> scale_page(const Page<Word>& page, Scaling scaling, Scratch& scratch) {
  const auto integers = scratch.take_array<Word>(page.words.size());
  const bool exact =
      scaling.kind == Scaling::Kind::Binary
          ? scale(BinaryScale<Word>(scaling.exponent), page.words, page.holes, integers.data())
          : scale(DecimalScale<Word>(scaling.exponent), page.words, page.holes, integers.data());
  return exact ? std::optional(Page<Word>{integers, page.holes, kScaledHole<Word>}) : std::nullopt;
}

/// The first word that is not a hole.
template <class Word>
std::optional<Word> first_value(const Page<Word>& page) {
  for (std::size_t start = 0; start < page.words.size(); start += kGroupSize) {
    const GroupMask holes = page.holes != nullptr ? page.holes[start / kGroupSize] : 0;
    if (holes != kWholeGroup) return page.words[start + std::countr_one(holes)];
  }
  return std::nullopt;
}

/// Writes the stream of values and its patches. Returns their end, or null past `limit`.
template <class Word>
std::byte* write_streams(Page<Word> page, const Plan<Word>& plan, std::byte* to,
                         const std::byte* limit, Scratch& scratch) {
  if (page.holes != nullptr) {
    const auto filled = scratch.take_array<Word>(page.words.size());
    fill_holes(page, plan, filled.data());
    page.words = filled;
  }
  Word* const patches = scratch.take_array<Word>(page.words.size() + kLanes<Word>).data();
  Word* patches_end = patches;
  to = encode_stream(page.words, plan, page.holes, patches_end, to, limit, scratch);
  if (to == nullptr) return nullptr;

  const auto count = static_cast<std::size_t>(patches_end - patches);
  const std::size_t grouped = count / kGroupSize * kGroupSize;
  put(to, static_cast<std::uint32_t>(count));
  if (Word* none = nullptr; grouped > 0) {
    to = encode_stream<Word>({patches, grouped}, {}, nullptr, none, to, limit, scratch);
    if (to == nullptr) return nullptr;
  }
  for (std::size_t i = grouped; i < count; ++i) put(to, patches[i]);
  return to <= limit ? to : nullptr;
}

/// Whether most holes stand alone, unlike those of a land mask.
bool are_scattered(std::span<const GroupMask> holes) {
  int alone = 0;
  int all = 0;
  for (const GroupMask mask : holes) {
    alone += std::popcount(mask & ~(mask << 1) & ~(mask >> 1));
    all += std::popcount(mask);
  }
  return 2 * alone > all;
}

template <class Word>
void put_header(std::byte*& to, bool has_holes, Scaling scaling, const Plan<Word>& plan) {
  put(to, has_holes ? PageKind::PackedWithHoles : PageKind::Packed);
  put(to, scaling.kind);
  put(to, static_cast<std::int16_t>(scaling.exponent));
  put(to, static_cast<std::uint16_t>(plan.lags.near));
  put(to, static_cast<std::uint16_t>(plan.lags.far));
  put(to, plan.base);
}

/// Writes bytes of just two values, such as bools, as one value with holes of the other. They need
/// no prediction, and so are never widened to words. Returns the page's end, or null if there are
/// other values or a raw page is as good.
std::byte* encode_two_values(ByteView bytes, const Strides& strides, std::byte* to,
                             Scratch& scratch) {
  using Word = WordFor<std::uint8_t>;
  const std::span values(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  const std::byte* limit = to + values.size();
  const auto holes = scratch.take_array<GroupMask>(count_groups(values.size()));
  const std::uint8_t base = values.front();
  std::uint8_t hole = base;
  std::array<std::uint8_t, kGroupSize> padded;
  for (std::size_t i = 0; i < holes.size(); ++i) {
    const std::uint8_t* group = &values[i * kGroupSize];
    if (values.size() < (i + 1) * kGroupSize) {
      padded.fill(values.back());
      std::ranges::copy(values.subspan(i * kGroupSize), padded.begin());
      group = padded.data();
    }
    holes[i] = ~places_of(base, group);
    if (hole == base && holes[i] != 0) hole = group[std::countr_zero(holes[i])];
    if (hole != base && holes[i] != places_of(hole, group)) return nullptr;
  }
  if (hole == base) {
    put(to, PageKind::Constant);
    put(to, base);
    return to;
  }
  put_header(to, true, {}, Plan<Word>{.lags = {}, .base = base});
  to = encode_blank_stream(holes.size(), to);
  put(to, std::uint32_t{0});  // The count of patches.
  return write_holes(Word{hole}, holes, strides, to, limit);
}

/// Writes a constant or packed page. Returns its end, or null if a raw page is as good. It looks
/// for a `hole` unless one is given.
template <class Word>
std::byte* encode_words(std::span<const Word> words, DType dtype, const Strides& strides,
                        std::byte* to, const std::byte* limit, Scratch& scratch,
                        std::optional<Word> hole = {}) {
  constexpr std::size_t kFewGroups = 12;
  Page<Word> page{words};
  Sample<Word> sample(words);
  std::span<GroupMask> holes;
  const bool has_floats = dtype.is_float() && dtype.itemsize() == sizeof(Word);
  if (!hole) hole = sample.find_hole();
  if (!hole && has_floats) hole = find_nan(words, kFewGroups);
  if (hole) {
    holes = scratch.take_array<GroupMask>(words.size() / kGroupSize);
    find_holes(words, *hole, holes);
    page = {words, holes.data(), *hole};
    const std::optional<Word> value = first_value(page);
    if (!value) {
      put(to, PageKind::Constant);
      std::memcpy(to, &*hole, dtype.itemsize());
      return to + dtype.itemsize();
    }
    sample.drop(*hole, *value);
  }

  Planner<Word> planner(page, strides, sample.middle());
  Scaling scaling;
  if (has_floats) {
    const std::optional<Scaling> guess = sample.find_scaling();
    // Among floats of both signs, zero only looks far off. As an integer it lies in their middle.
    const bool keeps_zeros =
        guess && hole == Word{0} && sample.has_both_signs() && are_scattered(holes);
    const Page<Word> floats = keeps_zeros ? Page<Word>{words} : page;
    if (const auto scaled = guess ? scale_page(floats, *guess, scratch) : std::nullopt) {
      Sample<Word> integers(scaled->words);
      if (hole && !keeps_zeros) integers.drop(scaled->hole, *first_value(*scaled));
      const Planner<Word> rival(*scaled, strides, integers.middle());
      if (rival.cost() < planner.cost()) {
        planner = rival;
        page = *scaled;
        scaling = *guess;
        if (keeps_zeros) hole.reset();
      }
    } else if (guess && !hole) {
      // A single NaN may be all that stood in the way.
      const std::optional<Word> nan = find_nan(words, words.size() / kGroupSize);
      if (nan) return encode_words(words, dtype, strides, to, limit, scratch, nan);
    }
  }
  if (!hole && planner.cost() >= 8 * dtype.itemsize() * kGroupSize) return nullptr;

  const Plan<Word>& plan = planner.plan();
  put_header(to, hole.has_value(), scaling, plan);
  to = write_streams(page, plan, to, limit, scratch);
  return to != nullptr && hole ? write_holes(*hole, holes, strides, to, limit) : to;
}

template <class Item>
std::byte* encode_items(ByteView values, DType dtype, const Strides& strides, std::byte* to,
                        Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  if constexpr (sizeof(Item) == 1) {
    if (std::byte* end = encode_two_values(values, strides, to, scratch)) return end;
  }
  const auto words = as_words<Item>(values, scratch);
  if (std::byte* end = encode_words(words, dtype, strides, to, to + values.size(), scratch)) {
    return end;
  }
  put(to, PageKind::Raw);
  return std::copy(values.begin(), values.end(), to);
}

std::byte* encode_page_simd(ByteView values, DType dtype, const Strides& strides, std::byte* to,
                            Scratch& scratch) {
  const bool is_signed = dtype.is_signed();
  auto* encode = encode_items<std::uint64_t>;
  if (dtype.itemsize() == 1) {
    encode = is_signed ? encode_items<std::int8_t> : encode_items<std::uint8_t>;
  } else if (dtype.itemsize() == 2) {
    encode = is_signed ? encode_items<std::int16_t> : encode_items<std::uint16_t>;
  } else if (dtype.itemsize() == 4) {
    encode = encode_items<std::uint32_t>;
  }
  return encode(values, dtype, strides, to, scratch);
}

}  // namespace
}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal::pack {

HWY_EXPORT(encode_page_simd);

std::byte* encode_page(ByteView values, DType dtype, const Strides& strides, std::byte* to,
                       Scratch& scratch) {
  return HWY_DYNAMIC_DISPATCH(encode_page_simd)(values, dtype, strides, to, scratch);
}

}  // namespace chunkwise::internal::pack
#endif
