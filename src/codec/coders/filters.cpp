#include "codec/coders/filters.hpp"

#include <algorithm>
#include <cstdint>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/strided.hpp"
#include "codec/coders/shuffle.hpp"
#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

class Transpose final : public Filter {
 public:
  explicit Transpose(const Coords& order) : order_(order) {}

  [[nodiscard]] BlockLayout encoded_layout(const BlockLayout& layout) const override {
    return {permute(layout.shape, order_), layout.dtype};
  }

  void encode(const BlockLayout& layout, ByteView plain, MutableBytes encoded) const override {
    const std::size_t itemsize = layout.dtype.itemsize();
    const Coords shape = permute(layout.shape, order_);
    copy_strided({encoded.data(), dense_strides(shape, itemsize)},
                 {const_cast<std::byte*>(plain.data()),
                  permute(dense_strides(layout.shape, itemsize), order_)},
                 shape, itemsize);
  }

  void decode(const BlockLayout& layout, ByteView encoded, MutableBytes plain) const override {
    const std::size_t itemsize = layout.dtype.itemsize();
    const Coords shape = permute(layout.shape, order_);
    copy_strided({plain.data(), permute(dense_strides(layout.shape, itemsize), order_)},
                 {const_cast<std::byte*>(encoded.data()), dense_strides(shape, itemsize)}, shape,
                 itemsize);
  }

 private:
  Coords order_;
};

/// Sets each item of `to` to `recode(item of from, previous item of from, previous item of to)`.
template <class Recode>
void recode_items(std::size_t itemsize, ByteView from, MutableBytes to, Recode recode) {
  visit_itemsize(itemsize, [&]<class T>(T) {
    T last_read = 0;
    T last_written = 0;
    for (std::size_t at = 0; at < from.size(); at += sizeof(T)) {
      const T item = load_little<T>(&from[at]);
      last_written = static_cast<T>(recode(item, last_read, last_written));
      last_read = item;
      store_little(&to[at], last_written);
    }
  });
}

class Delta final : public Filter {
 public:
  void encode(const BlockLayout& layout, ByteView plain, MutableBytes encoded) const override {
    recode_items(swap_size(layout.dtype), plain, encoded,
                 [](auto x, auto last, auto) { return x - last; });
  }

  void decode(const BlockLayout& layout, ByteView encoded, MutableBytes plain) const override {
    recode_items(swap_size(layout.dtype), encoded, plain,
                 [](auto x, auto, auto sum) { return x + sum; });
  }
};

class BigEndian final : public Filter {
 public:
  void encode(const BlockLayout& layout, ByteView plain, MutableBytes encoded) const override {
    swap_bytes(layout.dtype, plain, encoded);
  }
  void decode(const BlockLayout& layout, ByteView encoded, MutableBytes plain) const override {
    swap_bytes(layout.dtype, encoded, plain);
  }
};

class ByteShuffle final : public ByteCodec {
 public:
  explicit ByteShuffle(std::size_t itemsize) : itemsize_(itemsize) {}

  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override { return size; }

  std::size_t encode(ByteView plain, MutableBytes encoded, Scratch& /*scratch*/) const override {
    shuffle_bytes(plain, encoded.first(plain.size()), itemsize_);
    return plain.size();
  }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    if (encoded.size() > room.size()) {
      fail<TooLittleRoom>("it holds {} shuffled bytes, not {}", encoded.size(), room.size());
    }
    unshuffle_bytes(encoded, room.first(encoded.size()), itemsize_);
    return room.first(encoded.size());
  }

 private:
  std::size_t itemsize_;
};

}  // namespace

void swap_bytes(DType dtype, ByteView from, MutableBytes to) {
  recode_items(swap_size(dtype), from, to, []<class T>(T item, T, T) {
    return __builtin_bswap64(item) >> (64 - 8 * sizeof(T));
  });
}

void normalize_bools(MutableBytes values) {
  // Nearly all bools are 0 or 1 already, which whole words show at once.
  constexpr std::uint64_t kHighBits = 0xFEFEFEFEFEFEFEFE;
  constexpr std::size_t kAtOnce = 128;
  for (; values.size() >= kAtOnce; values = values.subspan(kAtOnce)) {
    std::uint64_t bits = 0;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kAtOnce; i += sizeof bits)
      bits |= load_little<std::uint64_t>(&values[i]);
    if ((bits & kHighBits) != 0) break;
  }
  for (std::byte& value : values) value = std::min(value, std::byte{1});
}

Coords permute(const Coords& values, const Coords& order) {
  Coords permuted;
  for (const std::int64_t axis : order) permuted.push_back(values[static_cast<int>(axis)]);
  return permuted;
}

FilterPtr make_transpose(const Coords& order) { return std::make_shared<Transpose>(order); }
FilterPtr make_delta() { return std::make_shared<Delta>(); }
FilterPtr make_big_endian() { return std::make_shared<BigEndian>(); }
ByteCodecPtr make_shuffle(std::size_t itemsize) { return std::make_shared<ByteShuffle>(itemsize); }

}  // namespace chunkwise::internal
