#include "chunkwise/pack.hpp"

#include "array/portable_block.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"

namespace chunkwise {
namespace {

internal::BlockLayout checked_layout(std::size_t size, const Shape& shape, DType dtype) {
  if (dtype == string_) internal::refuse_dtype("pack", dtype);
  internal::BlockLayout layout{shape, dtype};
  internal::check_shape(layout.shape, dtype);
  if (size != layout.bytes()) {
    internal::fail<ValueError>("a block of {} and shape {} takes {} bytes, but `values` has {}",
                               dtype.name(), to_string(layout.shape), layout.bytes(), size);
  }
  return layout;
}

}  // namespace

std::vector<std::byte> pack_encode(std::span<const std::byte> values, const Shape& shape,
                                   DType dtype) {
  const internal::BlockLayout layout = checked_layout(values.size(), shape, dtype);
  internal::Scratch scratch;
  const internal::ByteView encoded = internal::encode_portable(layout, values, scratch);
  return {encoded.begin(), encoded.end()};
}

void pack_decode(std::span<const std::byte> encoded, std::span<std::byte> values,
                 const Shape& shape, DType dtype) {
  const internal::BlockLayout layout = checked_layout(values.size(), shape, dtype);
  internal::Scratch scratch;
  internal::decode_portable(layout, encoded, values, scratch);
}

}  // namespace chunkwise
