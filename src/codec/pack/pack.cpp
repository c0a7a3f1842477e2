#include "codec/pack/pack.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/pack/format.hpp"
#include "codec/pack/page.hpp"

namespace chunkwise::internal {
namespace pack {

void fail_damaged(const char* problem) {
  fail<DataError>("a pack block is damaged, or is not of this shape and dtype: {}", problem);
}

namespace {

/// The strides of the last axes that repeat within a page. The last one is always a long lag.
Strides choose_strides(const Coords& shape) {
  Strides strides{.values = {1}, .size = 1};
  const auto count = static_cast<std::size_t>(product(shape));
  const std::size_t longest = std::min(count, kPageSize) / 2;
  std::size_t stride = 1;
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    if (shape[axis] <= 1) continue;
    stride *= static_cast<std::size_t>(shape[axis]);
    const std::size_t room = Strides::kCapacity - (stride < kLongLag ? 1 : 0);
    if (stride > longest || strides.size >= room) break;
    strides.values[strides.size++] = stride;
  }
  if (const std::size_t last = strides.values[strides.size - 1]; last < kLongLag) {
    strides.values[strides.size++] = std::lcm(last, kGroupSize);
  }
  return strides;
}

/// The block as numbers that pages can hold. The parts of an element lie along a last axis.
BlockLayout as_items(BlockLayout layout) {
  const DType dtype = layout.dtype;
  if (is_plain(dtype)) return layout;
  layout.dtype =
      dtype.is_complex() ? part_type(dtype) : visit_itemsize(swap_size(dtype), []<class T>(T) {
        return DType::of<std::make_signed_t<T>>();
      });
  layout.shape.push_back(static_cast<std::int64_t>(dtype.itemsize() / layout.dtype.itemsize()));
  return layout;
}

/// Calls `visit` with each page's part of `block`.
template <class Span, class Visit>
void for_each_page(Span block, std::size_t itemsize, Visit visit) {
  const std::size_t page_bytes = kPageSize * itemsize;
  for (std::size_t start = 0; start < block.size(); start += page_bytes) {
    visit(block.subspan(start, std::min(page_bytes, block.size() - start)));
  }
}

class PackCodec final : public Codec {
 public:
  [[nodiscard]] std::size_t max_encoded_size(const BlockLayout& layout) const override {
    const std::size_t pages = layout.bytes() / swap_size(layout.dtype) / kPageSize + 1;
    return sizeof(kVersion) + pages * sizeof(PageKind) + layout.bytes() + kEncodeSlack;
  }

  [[nodiscard]] std::size_t header_bytes(const BlockLayout& layout) const override {
    return sizeof(kVersion) + bytes_before_rows(swap_size(layout.dtype));
  }

  std::size_t encode(const BlockLayout& layout, ByteView block, MutableBytes encoded,
                     Scratch& scratch) const override {
    const BlockLayout items = as_items(layout);
    const Strides strides = choose_strides(items.shape);
    std::byte* to = encoded.data();
    put(to, kVersion);
    for_each_page(block, items.dtype.itemsize(), [&](ByteView page) {
      to = encode_page(page, items.dtype, strides, to, scratch);
    });
    return static_cast<std::size_t>(to - encoded.data());
  }

  void decode(const BlockLayout& layout, ByteView encoded, MutableBytes block,
              Scratch& scratch) const override {
    Reader reader(encoded);
    if (const auto version = reader.read<std::uint8_t>(); version != kVersion) {
      fail<DataError>(
          "a pack block has format version {}, and this chunkwise reads version {}; the block is "
          "damaged or needs a newer chunkwise",
          version, kVersion);
    }
    const std::size_t itemsize = swap_size(layout.dtype);
    for_each_page(block, itemsize,
                  [&](MutableBytes page) { decode_page(reader, page, itemsize, scratch); });
    if (!reader.at_end()) fail_damaged("bytes follow its last page");
  }
};

}  // namespace
}  // namespace pack

CodecPtr make_pack_codec() { return std::make_shared<pack::PackCodec>(); }

}  // namespace chunkwise::internal
