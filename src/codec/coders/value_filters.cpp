#include "codec/coders/value_filters.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <vector>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/half.hpp"
#include "codec/coders/filters.hpp"
#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    // Out of range, the cast is undefined. Padding may hold anything, so this is no error.
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (!(value > static_cast<From>(Limits::min()))) return Limits::min();
  }
  return static_cast<To>(value);
}

template <class T>
void unscale(MutableBytes items, const Restoration::Scaling& scaling) {
  const auto scale = static_cast<T>(scaling.scale);
  const auto offset = static_cast<T>(scaling.offset);
  for (std::size_t at = 0; at < items.size(); at += sizeof(T)) {
    store_little(&items[at], load_little<T>(&items[at]) / scale + offset);
  }
}

void accumulate(DType dtype, MutableBytes items) {
  const auto sum_as = [&]<class T>(T sum) {
    for (std::size_t at = 0; at < items.size(); at += sizeof(T)) {
      const T item = load_little<T>(&items[at]);
      sum = at == 0 ? item : static_cast<T>(sum + item);
      store_little(&items[at], sum);
    }
  };
  if (dtype == float32) {
    sum_as(float{});
  } else if (dtype == float64) {
    sum_as(double{});
  } else {
    visit_itemsize(dtype.itemsize(), sum_as);
  }
}

MutableBytes first_of(MutableBytes room, std::size_t size) {
  if (size > room.size()) fail<DataError>("it holds more than the {} bytes expected", room.size());
  return room.first(size);
}

class RestoringFilter final : public ByteCodec {
 public:
  explicit RestoringFilter(const Restoration& how) : how_(how) {}

  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override {
    return std::max(size, size / how_.plain.dtype.itemsize() * how_.stored.dtype.itemsize());
  }

  ByteView decode(ByteView items, MutableBytes room, Scratch& scratch) const override {
    DType dtype = how_.stored.dtype;
    const std::size_t count = items.size() / dtype.itemsize();
    if (items.size() % dtype.itemsize() != 0) {
      fail<DataError>("its {} bytes are no whole number of {} values", items.size(), dtype.name());
    }
    const MutableBytes plain = first_of(room, count * how_.plain.dtype.itemsize());
    const Scratch::Frame frame(scratch);
    if (how_.stored.big_endian) {
      const MutableBytes swapped = scratch.take(items.size());
      swap_bytes(dtype, items, swapped);
      items = swapped;
    }
    if (how_.scaling) {
      // The type in which NumPy divides.
      const DType real = dtype == float32 ? float32 : float64;
      const MutableBytes scaled = scratch.take(count * real.itemsize());
      convert_items(dtype, items, real, scaled);
      (real == float32 ? unscale<float> : unscale<double>)(scaled, *how_.scaling);
      items = scaled;
      dtype = real;
    }
    convert_items(dtype, items, how_.plain.dtype, plain);
    if (how_.accumulate) accumulate(how_.plain.dtype, plain);
    if (how_.plain.big_endian) swap_bytes(how_.plain.dtype, plain, plain);
    return plain;
  }

 private:
  Restoration how_;
};

class BitUnpacker final : public ByteCodec {
 public:
  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override { return size + 1; }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    if (encoded.size() < 2 || encoded[0] > std::byte{7}) {
      fail<DataError>("its packed bits are damaged");
    }
    const MutableBytes plain =
        first_of(room, 8 * (encoded.size() - 1) - std::to_integer<std::size_t>(encoded[0]));
    for (std::size_t i = 0; i < plain.size(); ++i) {
      plain[i] = encoded[1 + i / 8] >> (7 - i % 8) & std::byte{1};
    }
    return plain;
  }
};

}  // namespace

void convert_items(DType from_type, ByteView from, DType to_type, MutableBytes to) {
  if (from_type == float16 || to_type == float16) {
    // By way of a double, as C++ has no such type.
    std::vector<double> wide(from.size() / from_type.itemsize());
    if (from_type != float16)
      convert_items(from_type, from, float64, std::as_writable_bytes(std::span(wide)));
    for (std::size_t i = 0; i < wide.size(); ++i) {
      if (from_type == float16) wide[i] = half_to_double(load_little<std::uint16_t>(&from[2 * i]));
      if (to_type == float16) store_little(&to[2 * i], double_to_half(wide[i]));
    }
    if (to_type != float16) convert_items(float64, std::as_bytes(std::span(wide)), to_type, to);
    return;
  }
  visit_dtype(from_type.is_bool() ? uint8 : from_type, [&]<class From>(From) {
    visit_dtype(to_type, [&]<class To>(To) {
      for (std::size_t i = 0; i < from.size() / sizeof(From); ++i) {
        store_little(&to[i * sizeof(To)],
                     converted<To>(load_little<From>(&from[i * sizeof(From)])));
      }
    });
  });
}

ByteCodecPtr make_restoring_filter(const Restoration& restoration) {
  return std::make_shared<RestoringFilter>(restoration);
}

ByteCodecPtr make_bit_unpacker() { return std::make_shared<BitUnpacker>(); }

}  // namespace chunkwise::internal
