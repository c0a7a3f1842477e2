#include "codec/pack/page.hpp"
#include "codec/pack/targets.hpp"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/pack/page_decoder.cpp"
#include <hwy/foreach_target.h>
#include "codec/pack/scaling-inl.hpp"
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
  if (grouped > 0) {
    // It has no patches of its own, but a mask of no bits still makes it read where they would be.
    decode_stream<Word>(Stream(reader, scratch), {}, 0, patches.first(0), patches.first(grouped));
  }
  const ByteView rest = reader.take((count - grouped) * sizeof(Word));
  std::memcpy(&patches[grouped], rest.data(), rest.size());
  return patches.first(count);
}

template <class Item>
void restore_holes(Reader& reader, std::span<Item> items, Scratch& scratch) {
  const auto hole = splat(static_cast<Item>(reader.read<WordFor<Item>>()));
  const std::size_t period = reader.read<std::uint16_t>();
  const auto masks = scratch.take_array<GroupMask>(count_groups(items.size()));
  const ByteView codes = reader.take((masks.size() + 3) / 4);
  for (std::size_t group = 0; group < masks.size(); ++group) {
    const auto code = HoleCode(std::to_integer<unsigned>(codes[group / 4]) >> group % 4 * 2 & 3U);
    GroupMask mask = code == HoleCode::All ? kWholeGroup : 0;
    if (code == HoleCode::New) mask = reader.read<GroupMask>();
    if (code == HoleCode::Same) {
      if (period == 0 || period > group) fail_damaged("a mask repeats one that does not exist");
      mask = masks[group - period];
    }
    masks[group] = mask;
    if (mask == 0) continue;
    edit_group(items, group * kGroupSize, [&](Item* at) HWY_ATTR {
      CHUNKWISE_UNROLL
      for (std::size_t v = 0; v < kVectors<Item>; ++v, at += kLanes<Item>) {
        store(hn::IfThenElse(lanes_of<Item>(mask, v), hole, load(at)), at);
      }
    });
  }
}

template <class Item>
void decode_items(Reader& reader, PageKind kind, std::span<Item> items, Scratch& scratch) {
  using Word = WordFor<Item>;
  constexpr bool kIsWord = sizeof(Item) == sizeof(Word);
  const Scaling scaling{reader.read<Scaling::Kind>(), reader.read<std::int16_t>()};
  const Lags lags{reader.read<std::uint16_t>(), reader.read<std::uint16_t>()};
  const auto base = static_cast<Item>(reader.read<Word>());
  if (!is_valid<Word>(scaling) || (!kIsWord && scaling.kind != Scaling::Kind::None) ||
      lags.near == 0 || lags.far < kLongLag) {
    fail_damaged("a page's header is invalid");
  }
  const Stream stream(reader, scratch);
  const auto patches = read_patches<Word>(reader, count_groups(items.size()) * kGroupSize, scratch);
  decode_stream(stream, lags, base, patches, items);
  if constexpr (kIsWord) {
    const int exponent = scaling.exponent;
    if (scaling.kind == Scaling::Kind::Binary) unscale(BinaryScale<Word>(exponent), items);
    if (scaling.kind == Scaling::Kind::Decimal) unscale(DecimalScale<Word>(exponent), items);
  }
  if (kind == PageKind::PackedWithHoles) restore_holes(reader, items, scratch);
}

template <class Item>
void decode_packed(Reader& reader, PageKind kind, MutableBytes values, Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const MutableBytes aligned = is_aligned<Item>(values) ? values : scratch.take(values.size());
  decode_items<Item>(reader, kind,
                     {reinterpret_cast<Item*>(aligned.data()), values.size() / sizeof(Item)},
                     scratch);
  if (aligned.data() != values.data()) std::ranges::copy(aligned, values.begin());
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
  } else if (kind == PageKind::Packed || kind == PageKind::PackedWithHoles) {
    auto* decode = decode_packed<std::uint64_t>;
    if (itemsize == 1) decode = decode_packed<std::uint8_t>;
    if (itemsize == 2) decode = decode_packed<std::uint16_t>;
    if (itemsize == 4) decode = decode_packed<std::uint32_t>;
    decode(reader, kind, values, scratch);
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
