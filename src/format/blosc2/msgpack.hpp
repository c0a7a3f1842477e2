#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

/// MessagePack's marks for what follows. Frames use them with fixed widths, so that offsets hold.
enum class Mark : std::uint8_t {
  ShortArray = 0x90,
  ShortText = 0xa0,
  False = 0xc2,
  True = 0xc3,
  Binary32 = 0xc6,
  Uint16 = 0xcd,
  Uint32 = 0xce,
  Uint64 = 0xcf,
  Int16 = 0xd1,
  Int32 = 0xd2,
  Int64 = 0xd3,
  Extension16 = 0xd8,
  Text32 = 0xdb,
  Array16 = 0xdc,
  Map16 = 0xde,
};

/// Throws DataError if the bytes end early or are not what is asked for.
class MsgpackReader {
 public:
  explicit MsgpackReader(ByteView bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  ByteView take(std::size_t size);
  std::string_view text(std::size_t size);
  std::uint8_t byte() { return number<std::uint8_t>(); }

  /// A big-endian number.
  template <class T>
  T number() {
    std::array<std::byte, sizeof(T)> bytes{};
    std::ranges::reverse_copy(take(sizeof(T)), bytes.begin());
    return std::bit_cast<T>(bytes);
  }
  template <class T>
  T number(Mark mark) {
    expect(mark);
    return number<T>();
  }
  void expect(Mark mark);

  /// Any value that JSON has, with python-blosc2's tuples, sets, complex numbers and NumPy
  /// arrays of numbers as lists. Its other objects become text that says they were not read.
  Json value(int levels_left = kMaxJsonDepth / 2);

 private:
  Json list(std::size_t size, int levels_left);
  Json map(std::size_t size, int levels_left);
  Json extension(std::size_t size, int levels_left);

  ByteView rest_;
};

struct MsgpackWriter {
  Bytes bytes;

  void byte(int value);
  /// A short array or text has its length in the mark.
  void mark(Mark kind, std::size_t length = 0) {
    byte(static_cast<int>(kind) + std::uint8_t(length));
  }
  void append(ByteView more);
  void text(std::string_view more) { append(std::as_bytes(std::span(more))); }

  template <class T>
  void number(Mark kind, std::int64_t value) {
    mark(kind);
    for (int shift = 8 * (sizeof(T) - 1); shift >= 0; shift -= 8)
      byte(std::uint8_t(value >> shift));
  }
};

}  // namespace chunkwise::internal
