#include <cmath>

#include "codec/pack/page.hpp"
#include "codec/pack/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/pack/page_decoder.cpp"
#include <hwy/foreach_target.h>
#include "codec/pack/stream_decoder-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace chunkwise::internal::pack::HWY_NAMESPACE {
namespace {

template <class Word>
std::span<const Word> read_patches(Reader& reader, std::size_t limit, Scratch& scratch) {
  const std::size_t count = reader.read<std::uint32_t>();
  if (count > limit) fail_damaged("it has more patches than values");
  const auto patches = scratch.take_array<Word>(count + kLanes<Word>);
  const std::size_t grouped = count / kGroupSize * kGroupSize;
  if (grouped > 0) decode_stream<Word>(Stream(reader), Lags{}, 0, {}, patches.first(grouped));
  const ByteView rest = reader.take((count - grouped) * sizeof(Word));
  std::memcpy(&patches[grouped], rest.data(), rest.size());
  return patches.first(count);
}

template <class Word>
void unscale(std::span<Word> words, int exponent) {
  const hn::RebindToFloat<Tag<Word>> floats;
  const hn::RebindToSigned<Tag<Word>> integers;
  const auto unit = hn::Set(floats, std::ldexp(FloatOf<Word>{1}, exponent));
  for (std::size_t i = 0; i < words.size(); i += kLanes<Word>) {
    const auto values = hn::ConvertTo(floats, hn::BitCast(integers, load(&words[i]))) * unit;
    store(hn::BitCast(Tag<Word>(), values), &words[i]);
  }
}

template <class Word>
void restore_holes(Reader& reader, std::span<Word> words) {
  const auto hole = splat(reader.read<Word>());
  const std::size_t groups = words.size() / kGroupSize;
  const ByteView codes = reader.take((groups + 3) / 4);
  GroupMask latest = 0;
  for (std::size_t group = 0; group < groups; ++group) {
    const auto code = HoleCode(std::to_integer<unsigned>(codes[group / 4]) >> group % 4 * 2 & 3U);
    if (code == HoleCode::None) continue;
    if (code == HoleCode::New) latest = reader.read<GroupMask>();
    const GroupMask mask = code == HoleCode::All ? kWholeGroup : latest;
    Word* at = &words[group * kGroupSize];
    CHUNKWISE_UNROLL
    for (std::size_t v = 0; v < kVectors<Word>; ++v, at += kLanes<Word>) {
      store(hn::IfThenElse(lanes_of<Word>(mask, v), hole, load(at)), at);
    }
  }
}

template <class Word>
void decode_words(Reader& reader, std::span<Word> words, Scratch& scratch) {
  const auto flags = reader.read<std::uint8_t>();
  const Lags lags{reader.read<std::uint16_t>(), reader.read<std::uint16_t>()};
  const int exponent = reader.read<std::int16_t>();
  const auto base = reader.read<Word>();
  if ((flags & ~(kHasHoles | kIsScaled)) != 0 || lags.near == 0 || lags.far < kLongLag ||
      exponent < kMinExponent<Word> || exponent > kMaxExponent<Word>) {
    fail_damaged("a page's header is invalid");
  }
  const Stream stream(reader);
  decode_stream(stream, lags, base, read_patches<Word>(reader, words.size(), scratch), words);
  if ((flags & kIsScaled) != 0) unscale(words, exponent);
  if ((flags & kHasHoles) != 0) restore_holes(reader, words);
}

template <class Item, class Word>
void decode_packed(Reader& reader, MutableBytes values, Scratch& scratch) {
  const std::size_t count = values.size() / sizeof(Item);
  const Scratch::Frame frame(scratch);
  if (is_whole_groups<Item, Word>(values)) {
    decode_words<Word>(reader, {reinterpret_cast<Word*>(values.data()), count}, scratch);
    return;
  }
  const auto words = scratch.take_array<Word>(count_groups(count) * kGroupSize);
  decode_words(reader, words, scratch);
  if constexpr (sizeof(Item) == sizeof(Word)) {
    std::memcpy(values.data(), words.data(), values.size());
  } else {
    const hn::Rebind<Item, Tag<Word>> items;
    std::size_t i = 0;
    for (; i + kLanes<Word> <= count; i += kLanes<Word>) {
      std::array<Item, kLanes<Word>> narrow;
      hn::StoreU(hn::TruncateTo(items, load(&words[i])), items, narrow.data());
      std::memcpy(&values[i * sizeof(Item)], narrow.data(), sizeof(narrow));
    }
    for (; i < count; ++i) std::memcpy(&values[i * sizeof(Item)], &words[i], sizeof(Item));
  }
}

void repeat_item(ByteView item, MutableBytes values) {
  std::array<std::byte, kRowBytes> row;
  for (std::size_t i = 0; i < row.size(); ++i) row[i] = item[i & (item.size() - 1)];
  const hn::CappedTag<std::uint8_t, kRowBytes> bytes;
  std::size_t i = 0;
  if (hn::Lanes(bytes) >= item.size()) {
    const auto vector = hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(row.data()));
    for (; i + hn::Lanes(bytes) <= values.size(); i += hn::Lanes(bytes)) {
      hn::StoreU(vector, bytes, reinterpret_cast<std::uint8_t*>(&values[i]));
    }
  }
  for (; i < values.size(); ++i) values[i] = row[i % kRowBytes];
}

void decode_page_simd(Reader& reader, MutableBytes values, std::size_t itemsize, Scratch& scratch) {
  const auto kind = reader.read<PageKind>();
  if (kind == PageKind::Raw) {
    std::memcpy(values.data(), reader.take(values.size()).data(), values.size());
  } else if (kind == PageKind::Constant) {
    repeat_item(reader.take(itemsize), values);
  } else if (kind == PageKind::Packed) {
    auto* decode = decode_packed<std::uint64_t, std::uint64_t>;
    if (itemsize == 1) decode = decode_packed<std::uint8_t, std::uint32_t>;
    if (itemsize == 2) decode = decode_packed<std::uint16_t, std::uint32_t>;
    if (itemsize == 4) decode = decode_packed<std::uint32_t, std::uint32_t>;
    decode(reader, values, scratch);
  } else {
    fail_damaged("a page is of an unknown kind");
  }
}

}  // namespace
}  // namespace chunkwise::internal::pack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chunkwise::internal::pack {

HWY_EXPORT(decode_page_simd);

void decode_page(Reader& reader, MutableBytes values, std::size_t itemsize, Scratch& scratch) {
  HWY_DYNAMIC_DISPATCH(decode_page_simd)(reader, values, itemsize, scratch);
}

}  // namespace chunkwise::internal::pack
#endif
