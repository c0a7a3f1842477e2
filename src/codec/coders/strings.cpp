#include "codec/coders/strings.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "base/text.hpp"
#include "codec/little_endian.hpp"
#include "codec/stages.hpp"

namespace chunkwise::internal {

namespace {

using Count = std::uint32_t;

std::size_t strings_in(ByteView block) { return block.size() / sizeof(StringHandle); }

std::string_view string_at(ByteView block, std::size_t number) {
  return interned_string(load_little<StringHandle>(&block[number * sizeof(StringHandle)]));
}

class VlenUtf8 final : public Codec {
 public:
  [[nodiscard]] std::size_t max_encoded_size(const BlockLayout& layout) const override {
    return sizeof(Count) * (1 + static_cast<std::size_t>(product(layout.shape)));
  }

  [[nodiscard]] std::size_t scratch_bytes(const BlockLayout& /*layout*/) const override {
    return 0;
  }

  std::size_t encode(const BlockLayout& /*layout*/, ByteView block, MutableBytes encoded,
                     Scratch& /*scratch*/) const override {
    store_little(encoded.data(), static_cast<Count>(strings_in(block)));
    std::size_t size = sizeof(Count);
    for (std::size_t i = 0; i < strings_in(block); ++i) {
      const std::string_view text = string_at(block, i);
      if (encoded.size() - size < sizeof(Count) + text.size()) {
        throw std::logic_error("strings are encoded without the room that they need");
      }
      store_little(&encoded[size], static_cast<Count>(text.size()));
      std::ranges::copy(std::as_bytes(std::span(text)), encoded.data() + size + sizeof(Count));
      size += sizeof(Count) + text.size();
    }
    return size;
  }

  void decode(const BlockLayout& /*layout*/, ByteView encoded, MutableBytes block,
              Scratch& /*scratch*/) const override {
    const auto take = [&](std::size_t size) {
      if (size > encoded.size()) fail<DataError>("its strings are cut short");
      return std::exchange(encoded, encoded.subspan(size)).first(size);
    };
    const auto take_count = [&] { return load_little<Count>(take(sizeof(Count)).data()); };
    if (const Count count = take_count(); count != strings_in(block)) {
      fail<DataError>("it holds {} strings, not {}", count, strings_in(block));
    }
    for (std::size_t i = 0; i < strings_in(block); ++i) {
      const std::string_view text = as_text(take(take_count()));
      if (!is_utf8(text)) fail<DataError>("its string {} is not UTF-8", i);
      store_little(&block[i * sizeof(StringHandle)], intern_string(text));
    }
  }
};

/// The coded numbers, the distinct strings as VlenUtf8 has them, and the size of those strings.
class OwnText final : public Codec {
 public:
  explicit OwnText(CodecPtr numbers) : numbers_(std::move(numbers)) {}

  [[nodiscard]] std::size_t max_encoded_size(const BlockLayout& layout) const override {
    return numbers_->max_encoded_size(layout) + texts_.max_encoded_size(layout) + sizeof(Count);
  }

  [[nodiscard]] std::size_t scratch_bytes(const BlockLayout& layout) const override {
    return std::max(numbers_->scratch_bytes(layout), layout.bytes());
  }

  std::size_t encode(const BlockLayout& layout, ByteView block, MutableBytes encoded,
                     Scratch& scratch) const override {
    const Scratch::Frame frame(scratch);
    const auto numbers = scratch.take_array<std::uint64_t>(strings_in(block));
    std::unordered_map<StringHandle, std::uint64_t> number_of;
    std::vector<StringHandle> distinct;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const auto handle = load_little<StringHandle>(&block[i * sizeof(StringHandle)]);
      const auto [known, is_new] = number_of.try_emplace(handle, distinct.size());
      if (is_new) distinct.push_back(handle);
      numbers[i] = known->second;
    }
    const std::size_t start = numbers_->encode(layout, std::as_bytes(numbers), encoded, scratch);
    const std::size_t size =
        texts_.encode(layout, std::as_bytes(std::span(distinct)), encoded.subspan(start), scratch);
    store_little(&encoded[start + size], static_cast<Count>(size));
    return start + size + sizeof(Count);
  }

  void decode(const BlockLayout& layout, ByteView encoded, MutableBytes block,
              Scratch& scratch) const override {
    const std::size_t end = encoded.size() - sizeof(Count);
    const std::size_t start = end - load_little<Count>(&encoded[end]);
    numbers_->decode(layout, encoded.first(start), block, scratch);
    const Scratch::Frame frame(scratch);
    const auto distinct = scratch.take_array<StringHandle>(load_little<Count>(&encoded[start]));
    texts_.decode(layout, encoded.subspan(start), std::as_writable_bytes(distinct), scratch);
    for (std::size_t at = 0; at < block.size(); at += sizeof(StringHandle)) {
      store_little(&block[at], distinct[load_little<std::uint64_t>(&block[at])]);
    }
  }

 private:
  CodecPtr numbers_;
  VlenUtf8 texts_;
};

}  // namespace

CodecPtr make_vlen_utf8() { return std::make_shared<VlenUtf8>(); }

CodecPtr with_own_text(CodecPtr codec) { return std::make_shared<OwnText>(std::move(codec)); }

std::size_t room_to_encode(const Codec& codec, const BlockLayout& layout, ByteView values) {
  const std::size_t fixed = codec.max_encoded_size(layout);
  if (layout.dtype != string_) return fixed;
  std::size_t text = 0;
  for (std::size_t i = 0; i < strings_in(values); ++i) text += string_at(values, i).size();
  if (std::cmp_greater(fixed + text, kMaxTextBytes)) {
    fail<ValueError>("a block has {} bytes of strings, past the limit of {}; use smaller blocks",
                     text, kMaxTextBytes);
  }
  return fixed + foreign_bound(text);
}

}  // namespace chunkwise::internal
