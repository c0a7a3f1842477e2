#include "codec/coders/zfp.hpp"

#include <zfp.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>

#include "base/fail.hpp"
#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

template <class T, class Release>
std::unique_ptr<T, Release> own(T* object, Release release) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, release};
}

zfp_type type_of(DType dtype) {
  if (dtype == float32) return zfp_type_float;
  if (dtype == float64) return zfp_type_double;
  if (dtype == int32) return zfp_type_int32;
  return dtype == int64 ? zfp_type_int64 : zfp_type_none;
}

/// zfp lists the fastest axis first.
zfp_field field_of(const BlockLayout& layout, std::byte* values) {
  const auto extent = [&](int from_last) {
    const int axis = layout.shape.size() - 1 - from_last;
    return axis < 0 ? 0 : static_cast<std::size_t>(layout.shape[axis]);
  };
  zfp_field field{};
  zfp_field_set_type(&field, type_of(layout.dtype));
  zfp_field_set_size_4d(&field, extent(0), extent(1), extent(2), extent(3));
  zfp_field_set_pointer(&field, values);
  return field;
}

/// zfp needs whole, aligned words and checks no bounds, so it works on padded copies.
MutableBytes padded_copy(ByteView bytes, std::size_t size, Scratch& scratch) {
  const MutableBytes copy = scratch.take(std::max(size, bytes.size()));
  std::memcpy(copy.data(), bytes.data(), bytes.size());
  std::memset(copy.data() + bytes.size(), 0, copy.size() - bytes.size());
  return copy;
}

template <class T>
bool are_finite_as(ByteView values) {
  for (std::size_t at = 0; at < values.size(); at += sizeof(T)) {
    if (!std::isfinite(load_little<T>(&values[at]))) return false;
  }
  return true;
}

class Zfp final : public Codec {
 public:
  Zfp(ZfpMode mode, double parameter) : mode_(mode), parameter_(parameter) {}

  /// Holds for any mode, so it bounds what a damaged header can make the decoder read.
  [[nodiscard]] std::size_t max_encoded_size(const BlockLayout& layout) const override {
    const int rank = layout.shape.size();
    const auto cells = static_cast<std::size_t>(product(grid_shape(layout.shape, Coords(rank, 4))));
    return 64 + cells * (((layout.dtype.itemsize() + 1) << (2 * rank)) + 16);
  }

  [[nodiscard]] std::size_t scratch_bytes(const BlockLayout& layout) const override {
    return max_encoded_size(layout) + layout.bytes();
  }

  std::size_t encode(const BlockLayout& layout, ByteView block, MutableBytes encoded,
                     Scratch& scratch) const override {
    if (mode_ != ZfpMode::Reversible && !layout.dtype.is_float()) {
      fail<ValueError>("lossy zfp cannot write {} values; use a lossless codec",
                       layout.dtype.name());
    }
    const Scratch::Frame frame(scratch);
    const MutableBytes values = padded_copy(block, 0, scratch);
    const MutableBytes words = scratch.take(max_encoded_size(layout));
    if (mode_ != ZfpMode::Reversible && !are_finite(layout.dtype, values)) {
      fail<ValueError>(
          "zfp cannot store NaN or infinity, as a value or as the fill value that pads a block; "
          "use keep_bits, which can");
    }

    const zfp_field field = field_of(layout, values.data());
    const auto bits = own(stream_open(words.data(), words.size()), stream_close);
    const auto stream = own(zfp_stream_open(bits.get()), zfp_stream_close);
    set_mode(stream.get(), field);
    zfp_write_header(stream.get(), &field, ZFP_HEADER_FULL);
    const std::size_t size = zfp_compress(stream.get(), &field);
    std::memcpy(encoded.data(), words.data(), size);

    if (mode_ != ZfpMode::Reversible) {
      const auto check =
          layout.dtype == float32 ? &Zfp::check_result<float> : &Zfp::check_result<double>;
      (this->*check)(layout, values, encoded.first(size), scratch);
    }
    return size;
  }

  void decode(const BlockLayout& layout, ByteView encoded, MutableBytes block,
              Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const MutableBytes words = padded_copy(encoded, max_encoded_size(layout), scratch);
    const MutableBytes values = scratch.take(block.size());
    const auto bits = own(stream_open(words.data(), words.size()), stream_close);
    const auto stream = own(zfp_stream_open(bits.get()), zfp_stream_close);
    zfp_field field{};
    const zfp_field expected = field_of(layout, nullptr);
    if (zfp_read_header(stream.get(), &field, ZFP_HEADER_FULL) == 0 ||
        zfp_field_metadata(&field) != zfp_field_metadata(&expected)) {
      fail<DataError>("it has no zfp header for {} of shape {}", layout.dtype.name(),
                      to_string(layout.shape));
    }
    zfp_field_set_pointer(&field, values.data());
    // A damaged header may ask for more padding in each cell than any real rate does.
    const bool bounded = zfp_stream_maximum_size(stream.get(), &field) <= words.size();
    const std::size_t read = bounded ? zfp_decompress(stream.get(), &field) : 0;
    // Other builds of zfp end a stream on a byte, not on a word.
    if (read == 0 || read >= encoded.size() + sizeof(std::uint64_t)) {
      fail<DataError>("its zfp stream is damaged");
    }
    std::memcpy(block.data(), values.data(), block.size());
  }

 private:
  /// zfp gives a cell's values one exponent, so it loses a small one beside a huge one.
  template <class T>
  void check_result(const BlockLayout& layout, ByteView block, ByteView encoded,
                    Scratch& scratch) const {
    const std::span values(reinterpret_cast<const T*>(block.data()), block.size() / sizeof(T));
    const auto is_huge = [](T value) {
      return std::abs(value) > std::numeric_limits<T>::max() / 64;
    };
    if (mode_ != ZfpMode::Accuracy && std::ranges::none_of(values, is_huge)) return;
    const double tolerance =
        mode_ == ZfpMode::Accuracy ? parameter_ : std::numeric_limits<double>::max();
    const std::span<T> decoded = scratch.take_array<T>(values.size());
    decode(layout, encoded, std::as_writable_bytes(decoded), scratch);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!(std::abs(static_cast<double>(values[i]) - decoded[i]) <= tolerance)) {
        fail<ValueError>(
            "zfp would turn {} into {}, as the values span too wide a range; allow a larger error "
            "or use keep_bits",
            values[i], decoded[i]);
      }
    }
  }

  void set_mode(zfp_stream* stream, const zfp_field& field) const {
    switch (mode_) {
      case ZfpMode::Rate:
        zfp_stream_set_rate(stream, parameter_, field.type, zfp_field_dimensionality(&field), 0);
        break;
      case ZfpMode::Precision:
        zfp_stream_set_precision(stream, static_cast<unsigned>(parameter_));
        break;
      case ZfpMode::Accuracy:
        zfp_stream_set_accuracy(stream, parameter_);
        break;
      case ZfpMode::Reversible:
        zfp_stream_set_reversible(stream);
        break;
    }
  }

  ZfpMode mode_;
  double parameter_;
};

}  // namespace

bool are_finite(DType dtype, ByteView values) {
  return dtype == float32 ? are_finite_as<float>(values) : are_finite_as<double>(values);
}

CodecPtr make_zfp(ZfpMode mode, double parameter, const BlockLayout& layout) {
  const int rank = layout.shape.size();
  if (type_of(layout.dtype) == zfp_type_none) {
    fail<DataError>("zfp cannot take {} values", layout.dtype.name());
  }
  if (rank < 1 || rank > 4) fail<DataError>("zfp takes 1 to 4 axes, not {}", rank);
  // The header has 48 bits for the extents.
  const std::int64_t longest = std::int64_t{1} << (48 / rank);
  if (std::ranges::max(layout.shape) > longest) {
    fail<DataError>("zfp takes extents up to {} on {} axes, not blocks of {}", longest, rank,
                    to_string(layout.shape));
  }
  const auto bits = static_cast<double>(8 * layout.dtype.itemsize());
  if (mode == ZfpMode::Rate && !(parameter > 0 && parameter <= bits)) {
    fail<DataError>("zfp's rate must be above 0 and at most {}, not {}", bits, parameter);
  }
  if (mode == ZfpMode::Precision &&
      !(parameter >= 1 && parameter <= 64 && parameter == std::floor(parameter))) {
    fail<DataError>("zfp's precision must be an integer from 1 to 64, not {}", parameter);
  }
  if (mode == ZfpMode::Accuracy && !(parameter >= 0 && std::isfinite(parameter))) {
    fail<DataError>("zfp's accuracy must be finite and not negative, not {}", parameter);
  }
  return std::make_shared<Zfp>(mode, parameter);
}

}  // namespace chunkwise::internal
