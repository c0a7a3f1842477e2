#include "format/netcdf/hdf5/lzf.hpp"

#include "chunkwise/error.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

/// Each item starts with three bits of length and five more. A length of 0 means that literals
/// follow, counted by the five; any other repeats earlier output, and they begin its distance.
class LzfDecoder final : public ByteCodec {
 public:
  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override { return size; }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    std::size_t read = 0;
    std::size_t written = 0;
    const auto require = [](bool sound) {
      if (!sound) throw DataError("its LZF stream is damaged");
    };
    const auto next = [&] {
      require(read < encoded.size());
      return std::to_integer<std::size_t>(encoded[read++]);
    };
    while (read < encoded.size()) {
      const std::size_t head = next();
      std::size_t length = head >> 5;
      const std::byte* from = encoded.data() + read;
      if (length == 0) {
        length = head + 1;
        read += length;
      } else {
        length += 2 + (length == 7 ? next() : 0);
        const std::size_t distance = ((head & 31) << 8 | next()) + 1;
        require(distance <= written);
        from = room.data() + written - distance;
      }
      require(read <= encoded.size() && length <= room.size() - written);
      // Byte by byte, since a repeat may overlap what it writes.
      for (; length > 0; --length) room[written++] = *from++;
    }
    return room.first(written);
  }
};

}  // namespace

ByteCodecPtr make_lzf_decoder() { return std::make_shared<LzfDecoder>(); }

}  // namespace chunkwise::internal::hdf5
