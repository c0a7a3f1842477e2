#include "codec/stages.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "codec/coders/filters.hpp"

namespace chunkwise::internal {

namespace {

void move_into(MutableBytes to, ByteView from) {
  if (to.data() != from.data()) std::memcpy(to.data(), from.data(), from.size());
}

ByteView decode_any_size(const ByteCodec& codec, ByteView encoded, Scratch& scratch) {
  constexpr std::size_t kGrowth = 8;
  constexpr auto kMost = static_cast<std::size_t>(kMaxTextBytes);
  for (std::size_t room = kGrowth * encoded.size() + kMiB;; room *= kGrowth) {
    try {
      return codec.decode(encoded, scratch.take(std::min(room, kMost)), scratch);
    } catch (const TooLittleRoom&) {
      if (room >= kMost) fail<DataError>("its strings are past the limit of {} bytes", kMost);
    }
  }
}

class Chain final : public Codec {
 public:
  explicit Chain(Stages stages) : stages_(std::move(stages)) {
    for (const ByteCodecPtr& codec : stages_.byte_codecs) {
      if (!codec->only_appends()) ++compressors_;
    }
  }

  [[nodiscard]] std::size_t max_encoded_size(const BlockLayout& layout) const override {
    return bound_before(stages_.byte_codecs.size(), layout_before(stages_.filters.size(), layout));
  }

  [[nodiscard]] std::size_t header_bytes(const BlockLayout& layout) const override {
    if (!stages_.serializer || compressors_ != 0) return 0;
    return stages_.serializer->header_bytes(layout_before(stages_.filters.size(), layout));
  }

  [[nodiscard]] bool has_pieces() const override {
    return stages_.filters.empty() && !stages_.serializer && stages_.byte_codecs.size() == 1 &&
           stages_.byte_codecs.front()->has_pieces();
  }

  [[nodiscard]] std::vector<EncodedPiece> pieces(const BlockLayout& layout, ByteView start,
                                                 std::size_t size) const override {
    std::vector<EncodedPiece> all;
    if (has_pieces()) all = stages_.byte_codecs.front()->pieces(start, size);
    const auto cuts_an_item = [&](const EncodedPiece& piece) {
      return piece.plain_size % layout.dtype.itemsize() != 0;
    };
    if (all.empty() || all.back().plain_offset + all.back().plain_size != layout.bytes() ||
        std::ranges::any_of(all, cuts_an_item)) {
      return {};
    }
    return all;
  }

  [[nodiscard]] std::size_t scratch_bytes(const BlockLayout& layout) const override {
    const BlockLayout serial = layout_before(stages_.filters.size(), layout);
    std::size_t bytes = 0;
    for (std::size_t i = 1; i <= stages_.filters.size(); ++i) {
      bytes += layout_before(i, layout).bytes();
    }
    if (stages_.serializer) bytes += stages_.serializer->scratch_bytes(serial);
    for (std::size_t i = 0; i < stages_.byte_codecs.size(); ++i) {
      if (needs_own_room(i)) bytes += bound_before(i, serial);
    }
    // Compressors work through a large block in pieces.
    return bytes + compressors_ * std::min<std::size_t>(layout.bytes(), 4 * kMiB);
  }

  std::size_t encode(const BlockLayout& layout, ByteView block, MutableBytes encoded,
                     Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    BlockLayout serial = layout;
    ByteView bytes = block;
    for (const FilterPtr& filter : stages_.filters) {
      const bool is_last =
          &filter == &stages_.filters.back() && !stages_.serializer && compressors_ == 0;
      const std::size_t size = filter->encoded_layout(serial).bytes();
      const MutableBytes filtered = is_last ? encoded.first(size) : scratch.take(size);
      filter->encode(serial, bytes, filtered);
      serial = filter->encoded_layout(serial);
      bytes = filtered;
    }
    // The last compressor writes straight to `encoded`, and checksums are appended in place.
    std::size_t compressors_left = compressors_;
    MutableBytes target;
    const auto next_target = [&] {
      const std::size_t room = layout.dtype == string_ ? encoded.size() : max_encoded_size(layout);
      target = compressors_left == 0 ? encoded : scratch.take(room);
    };
    if (stages_.serializer) {
      next_target();
      bytes = target.first(stages_.serializer->encode(serial, bytes, target, scratch));
    }
    for (const ByteCodecPtr& codec : stages_.byte_codecs) {
      if (!codec->only_appends()) --compressors_left;
      if (!codec->only_appends() || target.empty()) next_target();
      bytes = target.first(codec->encode(bytes, target, scratch));
    }
    move_into(encoded, bytes);
    return bytes.size();
  }

  void decode(const BlockLayout& layout, ByteView encoded, MutableBytes block,
              Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const auto room_before = [&](std::size_t filter) {
      return filter == 0 ? block : scratch.take(layout_before(filter, layout).bytes());
    };
    ByteView values = deserialize(layout_before(stages_.filters.size(), layout), encoded,
                                  room_before(stages_.filters.size()), scratch);
    for (std::size_t i = stages_.filters.size(); i-- > 0;) {
      const MutableBytes plain = room_before(i);
      stages_.filters[i]->decode(layout_before(i, layout), values, plain);
      values = plain;
    }
    move_into(block, values);
    if (layout.dtype.is_bool()) normalize_bools(block);
  }

 private:
  [[nodiscard]] BlockLayout layout_before(std::size_t filter, BlockLayout layout) const {
    for (std::size_t i = 0; i < filter; ++i) layout = stages_.filters[i]->encoded_layout(layout);
    return layout;
  }

  [[nodiscard]] std::size_t bound_before(std::size_t byte_codec, const BlockLayout& serial) const {
    std::size_t size =
        stages_.serializer ? stages_.serializer->max_encoded_size(serial) : serial.bytes();
    for (std::size_t i = 0; i < byte_codec; ++i) {
      size = stages_.byte_codecs[i]->max_encoded_size(size);
    }
    return size;
  }

  [[nodiscard]] bool needs_own_room(std::size_t byte_codec) const {
    return !stages_.byte_codecs[byte_codec]->only_appends() &&
           (byte_codec > 0 || stages_.serializer);
  }

  /// Returns the values, which lie in the room `values`, or in `bytes` if nothing has changed them.
  ByteView deserialize(const BlockLayout& serial, ByteView bytes, MutableBytes values,
                       Scratch& scratch) const {
    for (std::size_t i = stages_.byte_codecs.size(); i-- > 0;) {
      const ByteCodec& codec = *stages_.byte_codecs[i];
      if (!needs_own_room(i)) {
        bytes = codec.decode(bytes, values, scratch);
      } else if (serial.dtype == string_) {
        bytes = decode_any_size(codec, bytes, scratch);
      } else {
        bytes = codec.decode(bytes, scratch.take(foreign_bound(bound_before(i, serial))), scratch);
      }
    }
    if (stages_.serializer) {
      stages_.serializer->decode(serial, bytes, values, scratch);
      return values;
    }
    if (bytes.size() != values.size()) {
      fail<DataError>("it holds {} bytes of values, not {}", bytes.size(), values.size());
    }
    return bytes;
  }

  Stages stages_;
  std::size_t compressors_ = 0;
};

}  // namespace

CodecPtr make_chain(Stages stages) { return std::make_shared<Chain>(std::move(stages)); }

}  // namespace chunkwise::internal
