#include "base/packing.hpp"

#include "chunkwise/error.hpp"

namespace chunkwise::internal {

namespace {

constexpr unsigned kDigitBits = 7;
constexpr std::uint64_t kMoreDigits = 0x80;

[[noreturn]] void fail_malformed() { throw DataError("the serialised bytes are malformed"); }

}  // namespace

void Packer::put_integer(std::int64_t number) {
  const std::uint64_t doubled = static_cast<std::uint64_t>(number) << 1U;
  std::uint64_t rest = number < 0 ? ~doubled : doubled;
  for (; rest >= kMoreDigits; rest >>= kDigitBits) {
    bytes_.push_back(static_cast<std::byte>(rest | kMoreDigits));
  }
  bytes_.push_back(static_cast<std::byte>(rest));
}

void Packer::put_one(ByteView bytes) {
  put(bytes.size());
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
}

void Packer::put_one(const Coords& coords) { put(coords.to_shape()); }

void Packer::put_one(const Scalar& scalar) {
  put(scalar.dtype());
  if (scalar.dtype() == string_) {
    put(scalar.to_string());
  } else {
    put(ByteView(static_cast<const std::byte*>(scalar.bytes()), scalar.dtype().itemsize()));
  }
}

std::size_t Unpacker::take_length() {
  const auto length = take<std::size_t>();
  if (length > rest_.size()) fail_malformed();
  return length;
}

std::int64_t Unpacker::take_integer() {
  std::uint64_t zigzag = 0;
  for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += kDigitBits) {
    const auto digit = static_cast<std::uint64_t>(rest_.front());
    rest_ = rest_.subspan(1);
    zigzag |= (digit & ~kMoreDigits) << shift;
    if (digit < kMoreDigits) {
      return static_cast<std::int64_t>((zigzag & 1U) != 0 ? ~(zigzag >> 1U) : zigzag >> 1U);
    }
  }
  fail_malformed();
}

void Unpacker::take_into(ByteView& bytes) {
  const std::size_t size = take_length();
  bytes = rest_.first(size);
  rest_ = rest_.subspan(size);
}

void Unpacker::take_into(Bytes& bytes) {
  const auto view = take<ByteView>();
  bytes.assign(view.begin(), view.end());
}

void Unpacker::take_into(Coords& coords) { coords = take<Shape>(); }

void Unpacker::take_into(Scalar& scalar) {
  const auto dtype = take<DType>();
  if (dtype == string_) {
    scalar = Scalar::from_text(take<std::string>());
    return;
  }
  const auto bytes = take<ByteView>();
  if (bytes.size() != dtype.itemsize()) fail_malformed();
  scalar = Scalar::from_bytes(dtype, bytes.data());
}

}  // namespace chunkwise::internal
