#include "codec/coders/sharding.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/strided.hpp"

namespace chunkwise::internal {

ShardIndex::ShardIndex(const Coords& grid, CodecPtr codec, bool at_start)
    : layout_{grid, uint64},
      codec_(std::move(codec)),
      at_start_(at_start),
      entries_(static_cast<std::size_t>(product(grid))) {
  layout_.shape.push_back(2);
  encoded_size_ = codec_->max_encoded_size(layout_);
}

std::uint64_t ShardIndex::offset_in(std::uint64_t shard_size) const {
  if (shard_size < encoded_size_) {
    fail<DataError>("its {} bytes cannot hold a shard index of {}", shard_size, encoded_size_);
  }
  return at_start_ ? 0 : shard_size - encoded_size_;
}

void ShardIndex::encode(std::span<const ShardEntry> entries, MutableBytes encoded,
                        Scratch& scratch) const {
  codec_->encode(layout_, std::as_bytes(entries), encoded, scratch);
}

void ShardIndex::decode(ByteView encoded, std::uint64_t shard_size, std::span<ShardEntry> entries,
                        Scratch& scratch) const {
  try {
    codec_->decode(layout_, encoded, std::as_writable_bytes(entries), scratch);
  } catch (const DataError& error) {
    fail<DataError>("the shard index is unreadable: {}", error.what());
  }
  const std::uint64_t begin = at_start_ ? encoded_size_ : 0;
  const std::uint64_t end = at_start_ ? shard_size : shard_size - encoded_size_;
  for (const ShardEntry& entry : entries) {
    if (!entry.absent() &&
        (entry.offset < begin || entry.offset > end || entry.size > end - entry.offset)) {
      fail<DataError>("the shard index puts block {} outside the shard's {} bytes",
                      &entry - entries.data(), shard_size);
    }
  }
}

namespace {

class ShardCodec final : public Codec {
 public:
  ShardCodec(const Coords& block_shape, CodecPtr codec, ShardIndex index, const Scalar& fill_value)
      : inner_{block_shape, fill_value.dtype()},
        codec_(std::move(codec)),
        index_(std::move(index)),
        fill_value_(fill_value) {}

  [[nodiscard]] std::size_t max_encoded_size(const BlockLayout& /*layout*/) const override {
    return index_.encoded_size() + index_.entries() * codec_->max_encoded_size(inner_);
  }

  [[nodiscard]] std::size_t scratch_bytes(const BlockLayout& /*layout*/) const override {
    return index_.encoded_size() + inner_.bytes() + codec_->scratch_bytes(inner_);
  }

  std::size_t encode(const BlockLayout& layout, ByteView shard, MutableBytes encoded,
                     Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const auto entries = scratch.take_array<ShardEntry>(index_.entries());
    const MutableBytes block = scratch.take(inner_.bytes());
    std::size_t size = index_.at_start() ? index_.encoded_size() : 0;
    for (std::size_t number = 0; number < entries.size(); ++number) {
      copy_strided(dense(block), place(layout, shard, number), inner_.shape,
                   inner_.dtype.itemsize());
      entries[number] = {};
      if (holds_only(block, fill_value_)) continue;
      entries[number] = {size, codec_->encode(inner_, block, encoded.subspan(size), scratch)};
      size += entries[number].size;
    }
    if (!index_.at_start()) size += index_.encoded_size();
    index_.encode(entries, encoded.subspan(index_.offset_in(size)), scratch);
    return size;
  }

  void decode(const BlockLayout& layout, ByteView encoded, MutableBytes shard,
              Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const auto entries = scratch.take_array<ShardEntry>(index_.entries());
    const MutableBytes block = scratch.take(inner_.bytes());
    index_.decode(encoded.subspan(index_.offset_in(encoded.size()), index_.encoded_size()),
                  encoded.size(), entries, scratch);
    for (std::size_t number = 0; number < entries.size(); ++number) {
      const ShardEntry& entry = entries[number];
      if (entry.absent()) {
        fill_bytes(block, fill_value_);
      } else {
        codec_->decode(inner_, encoded.subspan(entry.offset, entry.size), block, scratch);
      }
      copy_strided(place(layout, shard, number), dense(block), inner_.shape,
                   inner_.dtype.itemsize());
    }
  }

 private:
  [[nodiscard]] Strided dense(MutableBytes block) const {
    return {block.data(), dense_strides(inner_.shape, inner_.dtype.itemsize())};
  }

  [[nodiscard]] Strided place(const BlockLayout& layout, ByteView shard, std::size_t number) const {
    const Coords cell =
        unravel(static_cast<std::int64_t>(number), grid_shape(layout.shape, inner_.shape));
    const Strided whole{const_cast<std::byte*>(shard.data()),
                        dense_strides(layout.shape, layout.dtype.itemsize())};
    return whole.at(cell_box(cell, inner_.shape, layout.shape).start);
  }

  BlockLayout inner_;
  CodecPtr codec_;
  ShardIndex index_;
  Scalar fill_value_;
};

}  // namespace

CodecPtr make_shard_codec(const Coords& block_shape, CodecPtr block_codec, ShardIndex index,
                          const Scalar& fill_value) {
  return std::make_shared<ShardCodec>(block_shape, std::move(block_codec), std::move(index),
                                      fill_value);
}

}  // namespace chunkwise::internal
