#include "format/blosc2/frame.hpp"

#include <blosc2.h>

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "format/blosc2/blosc2.hpp"
#include "format/blosc2/msgpack.hpp"

namespace chunkwise::internal {

namespace {

/// The signature, and the sizes of the header and of the frame.
constexpr std::uint64_t kOpeningBytes = kBlosc2Signature.size() + 5 + 9;
/// The trailer's size, and a fingerprint that nothing uses.
constexpr std::uint64_t kClosingBytes = 5 + 18;
constexpr int kWideOffsets = 0x10;
constexpr int kSpecialShift = 56;

Bytes read_range(const Value& file, std::uint64_t offset, std::uint64_t size, std::int64_t most) {
  if (offset > file.size() || size > file.size() - offset) {
    fail<DataError>("it is damaged or cut short");
  }
  if (std::cmp_greater(size, most)) {
    fail<DataError>("its metadata of {} bytes is past the limit of {}", size, most);
  }
  Bytes bytes(size);
  file.read(offset, bytes);
  return bytes;
}

/// Each name is followed by the offset of its content in `section`.
Metalayers read_metalayers(MsgpackReader& reader, ByteView section) {
  reader.byte();
  reader.number<std::uint16_t>(Mark::Uint16);
  Metalayers layers(reader.number<std::uint16_t>(Mark::Map16));
  std::size_t total = 0;
  for (auto& [name, content] : layers) {
    name = reader.text(reader.byte() & Blosc2Frame::kMaxNameBytes);
    MsgpackReader place(section);
    place.take(reader.number<std::uint32_t>(Mark::Int32));
    const ByteView bytes = place.take(place.number<std::uint32_t>(Mark::Binary32));
    total += bytes.size();
    if (total > section.size()) fail<DataError>("its metalayers overlap");
    content.assign(bytes.begin(), bytes.end());
  }
  return layers;
}

/// `uncounted` is how many of its first bytes the recorded size of the table of names leaves out.
void write_metalayers(MsgpackWriter& writer, const Metalayers& layers, int uncounted) {
  std::int64_t table_bytes = 7;
  for (const auto& [name, content] : layers) table_bytes += 6 + std::ssize(name);
  std::int64_t offset = std::ssize(writer.bytes) + table_bytes + 3;
  writer.mark(Mark::ShortArray, 3);
  writer.number<std::uint16_t>(Mark::Uint16, table_bytes - uncounted);
  writer.number<std::uint16_t>(Mark::Map16, std::ssize(layers));
  for (const auto& [name, content] : layers) {
    writer.mark(Mark::ShortText, name.size());
    writer.text(name);
    writer.number<std::int32_t>(Mark::Int32, offset);
    offset += 5 + std::ssize(content);
  }
  writer.number<std::uint16_t>(Mark::Array16, std::ssize(layers));
  for (const auto& [name, content] : layers) {
    writer.number<std::uint32_t>(Mark::Binary32, std::ssize(content));
    writer.append(content);
  }
}

/// Returns how many bytes the chunks hold.
std::int64_t parse_header(Blosc2Frame& frame) {
  MsgpackReader reader(frame.header);
  reader.take(kOpeningBytes + 1);
  const int version = reader.byte() & 0x0f;
  const int kind = reader.byte() & 0x0f;
  if (version > BLOSC2_VERSION_FRAME_FORMAT_VL_BLOCKS || kind > 1) {
    fail<DataError>("its frame is of the unsupported version {} or type {}", version, kind);
  }
  frame.is_directory = kind == 1;
  Blosc2Pipeline& pipeline = frame.pipeline;
  const std::uint8_t codec_and_level = reader.byte();
  pipeline.level = codec_and_level >> 4;
  pipeline.split = static_cast<Blosc2Pipeline::Split>(reader.byte() & 3);
  const auto total_bytes = reader.number<std::int64_t>(Mark::Int64);
  frame.stored_bytes = reader.number<std::int64_t>(Mark::Int64);
  for (std::int64_t* size : {&frame.itemsize, &frame.block_bytes, &frame.chunk_bytes}) {
    *size = reader.number<std::int32_t>(Mark::Int32);
  }
  reader.take(3 + 3 + 1);  // Two counts of threads, and whether the trailer has metalayers
  reader.expect(Mark::Extension16);
  reader.byte();
  for (auto& filter : pipeline.filters) filter.id = reader.byte();
  pipeline.codec = {reader.byte(), reader.byte()};
  if ((codec_and_level & 0x0f) != BLOSC_UDCODEC_FORMAT) pipeline.codec.id = codec_and_level & 0x0f;
  for (auto& filter : pipeline.filters) filter.meta = reader.byte();
  pipeline.dictionary = (reader.byte() & 1) != 0;
  reader.byte();
  frame.metalayers = read_metalayers(reader, frame.header);
  if (total_bytes < 0 || frame.stored_bytes < 0) fail<DataError>("its header is damaged");
  return total_bytes;
}

/// Returns where the trailer begins.
std::uint64_t read_trailer(const Value& file, std::uint64_t end, Blosc2Frame& frame) {
  const Bytes closing = read_range(file, end - kClosingBytes, kClosingBytes, kMaxJsonBytes);
  const std::uint64_t size = MsgpackReader(closing).number<std::uint32_t>(Mark::Uint32);
  const Bytes trailer = read_range(file, end - size, size, kMaxJsonBytes);
  MsgpackReader reader(trailer);
  reader.byte();
  if (reader.byte() == 0) return end - size;  // The first version had no metalayers here.
  frame.variable_metalayers = read_metalayers(reader, trailer);
  std::int64_t room = kMaxJsonBytes;
  for (auto& [name, content] : frame.variable_metalayers) {
    const Bytes& stored = content;
    content = naming_path("an attribute", [&] { return expand_metadata(stored, room); });
    room -= std::ssize(content);
  }
  return end - size;
}

void read_index(const Value& file, std::uint64_t end, Blosc2Frame& frame) {
  constexpr std::int64_t kMost = Blosc2Frame::kMaxChunks * sizeof(std::int64_t);
  const std::uint64_t start = frame.header.size() + (frame.is_directory ? 0 : frame.stored_bytes);
  const Bytes entries = naming_path("the index of its chunks", [&] {
    return expand_metadata(read_range(file, start, end - start, 2 * kMost), kMost);
  });
  frame.index.resize(entries.size() / sizeof(std::int64_t));
  const MutableBytes index = std::as_writable_bytes(std::span(frame.index));
  std::copy_n(entries.begin(), index.size(), index.begin());
}

}  // namespace

const Bytes* find_metalayer(const Metalayers& layers, std::string_view name) {
  const auto found = std::ranges::find(layers, name, &Metalayers::value_type::first);
  return found != layers.end() ? &found->second : nullptr;
}

std::int64_t special_entry(Blosc2Special special) {
  return INT64_MIN | static_cast<std::int64_t>(special) << kSpecialShift;
}

Blosc2Special special_of(std::int64_t entry) {
  if (entry >= 0) return Blosc2Special::None;
  const auto special = static_cast<Blosc2Special>((entry >> kSpecialShift) & BLOSC2_SPECIAL_MASK);
  if (special == Blosc2Special::None || entry != special_entry(special)) {
    fail<DataError>("its entry in the index is damaged");
  }
  return special;
}

std::string chunk_file_name(std::int64_t entry) { return fmt::format("{:08X}.chunk", entry); }

Blosc2Frame read_frame(const Value& file) {
  const Bytes opening = read_range(file, 0, kOpeningBytes, kMaxJsonBytes);
  MsgpackReader reader(opening);
  if (reader.text(kBlosc2Signature.size()) != kBlosc2Signature)
    fail<DataError>("it is no Blosc2 frame");
  const auto header_bytes = reader.number<std::uint32_t>(Mark::Int32);
  const auto end = reader.number<std::uint64_t>(Mark::Uint64);
  if (end > file.size()) fail<DataError>("it is cut short: {} of {} bytes", file.size(), end);
  Blosc2Frame frame{.header = read_range(file, 0, header_bytes, kMaxJsonBytes)};
  const std::int64_t total_bytes = parse_header(frame);
  const std::uint64_t trailer = read_trailer(file, end, frame);
  if (total_bytes != 0) read_index(file, trailer, frame);
  return frame;
}

Bytes frame_ending(const Blosc2Frame& frame) {
  Metalayers compressed;
  for (const auto& [name, content] : frame.variable_metalayers) {
    compressed.emplace_back(name, compress_metadata(content, 1));
  }
  MsgpackWriter trailer;
  trailer.mark(Mark::ShortArray, 4);
  trailer.byte(1);  // Its version
  write_metalayers(trailer, compressed, 1);
  const std::size_t size = trailer.bytes.size() + kClosingBytes;
  trailer.number<std::uint32_t>(Mark::Uint32, static_cast<std::int64_t>(size));
  trailer.mark(Mark::Extension16);
  trailer.bytes.resize(size);

  if (frame.index.empty()) return trailer.bytes;
  MsgpackWriter ending{
      compress_metadata(std::as_bytes(std::span(frame.index)), sizeof(std::int64_t))};
  ending.append(trailer.bytes);
  return ending.bytes;
}

Bytes frame_header(const Blosc2Frame& frame, std::size_t ending_bytes) {
  const Blosc2Pipeline& pipeline = frame.pipeline;
  MsgpackWriter header{Bytes(kOpeningBytes)};
  header.mark(Mark::ShortText, 4);
  header.byte(BLOSC2_VERSION_FRAME_FORMAT_RC1 | kWideOffsets);
  header.byte(frame.is_directory ? 1 : 0);
  header.byte(std::min<int>(pipeline.codec.id, BLOSC_UDCODEC_FORMAT) | pipeline.level << 4);
  header.byte(static_cast<int>(pipeline.split));
  header.number<std::int64_t>(Mark::Int64, frame.chunk_bytes * std::ssize(frame.index));
  header.number<std::int64_t>(Mark::Int64, frame.stored_bytes);
  for (const std::int64_t size : {frame.itemsize, frame.block_bytes, frame.chunk_bytes}) {
    header.number<std::int32_t>(Mark::Int32, size);
  }
  header.number<std::int16_t>(Mark::Int16, 1);  // Threads for compressing, and for decompressing
  header.number<std::int16_t>(Mark::Int16, 1);
  header.mark(frame.variable_metalayers.empty() ? Mark::False : Mark::True);
  header.mark(Mark::Extension16);
  header.byte(Blosc2Pipeline::kFilterSlots);
  for (const auto& filter : pipeline.filters) header.byte(filter.id);
  header.byte(pipeline.codec.id);
  header.byte(pipeline.codec.meta);
  for (const auto& filter : pipeline.filters) header.byte(filter.meta);
  header.byte(pipeline.dictionary ? 1 : 0);
  header.byte(0);
  write_metalayers(header, frame.metalayers, 0);

  const std::int64_t size = std::ssize(header.bytes);
  MsgpackWriter opening;
  opening.text(kBlosc2Signature);
  opening.number<std::int32_t>(Mark::Int32, size);
  opening.number<std::uint64_t>(Mark::Uint64, size + (frame.is_directory ? 0 : frame.stored_bytes) +
                                                  static_cast<std::int64_t>(ending_bytes));
  std::ranges::copy(opening.bytes, header.bytes.begin());
  return header.bytes;
}

}  // namespace chunkwise::internal
