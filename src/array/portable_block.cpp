#include "array/portable_block.hpp"

#include <algorithm>

#include "base/packing.hpp"
#include "base/text.hpp"
#include "codec/pack/pack.hpp"

namespace chunkwise::internal {

namespace {

const Codec& pack_codec() {
  static const CodecPtr codec = make_pack_codec();
  return *codec;
}

}  // namespace

ByteView encode_portable(const BlockLayout& layout, ByteView values, Scratch& scratch) {
  if (layout.dtype != string_) {
    const MutableBytes room = scratch.take(pack_codec().max_encoded_size(layout));
    return room.first(pack_codec().encode(layout, values, room, scratch));
  }
  Packer texts;
  for (std::size_t at = 0; at < values.size(); at += sizeof(StringHandle)) {
    texts.put(read_text(string_, &values[at]));
  }
  const MutableBytes room = scratch.take(texts.bytes().size());
  std::ranges::copy(texts.bytes(), room.begin());
  return room;
}

void decode_portable(const BlockLayout& layout, ByteView encoded, MutableBytes values,
                     Scratch& scratch) {
  if (layout.dtype != string_) {
    pack_codec().decode(layout, encoded, values, scratch);
    return;
  }
  Unpacker texts(encoded);
  for (std::size_t at = 0; at < values.size(); at += sizeof(StringHandle)) {
    write_text(string_, texts.take<std::string>(), &values[at]);
  }
}

}  // namespace chunkwise::internal
