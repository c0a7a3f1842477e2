#include "format/tiff/directory.hpp"

#include <tiff.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "base/text.hpp"
#include "format/file_array.hpp"
#include "store/files/file.hpp"
#include "store/files/kept_file.hpp"

namespace chunkwise::internal::tiff {

namespace {

std::shared_ptr<const OpenFile> open_file(const Location& location) {
  std::unique_ptr<Value> value = location.store->open(location.key);
  if (!value) fail_io("open", location.path(), ENOENT);
  return std::make_shared<OpenFile>(
      OpenFile{location.path(), kept_file(std::move(value)), location.store->traits().has_latency});
}

/// 0 unless the type is one of whole numbers.
std::size_t integer_bytes(std::uint64_t type) {
  if (type == TIFF_BYTE || type == TIFF_SBYTE || type == TIFF_UNDEFINED) return 1;
  if (type == TIFF_SHORT || type == TIFF_SSHORT) return 2;
  if (type == TIFF_LONG || type == TIFF_SLONG || type == TIFF_IFD) return 4;
  return type == TIFF_LONG8 || type == TIFF_SLONG8 || type == TIFF_IFD8 ? 8 : 0;
}

/// 0 for a type that no tag of interest has.
std::size_t value_bytes(std::uint64_t type) {
  if (type == TIFF_ASCII) return 1;
  if (type == TIFF_FLOAT) return 4;
  return type == TIFF_DOUBLE || type == TIFF_RATIONAL ? 8 : integer_bytes(type);
}

/// TIFF allows only ASCII. Programs write UTF-8 or Latin-1 all the same, mostly for "µm".
std::string as_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string converted;
  for (const unsigned char letter : text) {
    if (letter >= 0x80) converted += static_cast<char>(0xc0 | letter >> 6);
    converted += static_cast<char>(letter >= 0x80 ? letter & 0xbf : letter);
  }
  return converted;
}

}  // namespace

Reader::Reader(const Location& location)
    : file_(open_file(location)),
      pages_(paged_value(file_->bytes, file_->is_remote ? 16 * kKiB : 4 * kKiB, 16)) {
  const Bytes start = read(0, 4);
  const std::string_view order = as_text(start).substr(0, 2);
  is_big_endian_ = order == "MM";
  const std::uint64_t version = number(ByteView(start).subspan(2));
  if ((order != "II" && order != "MM") ||
      (version != TIFF_VERSION_CLASSIC && version != TIFF_VERSION_BIG)) {
    throw DataError("it is no TIFF file");
  }
  offset_bytes_ = version == TIFF_VERSION_BIG ? 8 : 4;
  first_directory_ = number(read(offset_bytes_, offset_bytes_));
}

void Reader::check_range(std::uint64_t offset, std::uint64_t count) const {
  if (offset <= size() && count <= size() - offset) return;
  fail<DataError>("the file is truncated: it has {} bytes, and {} are needed from byte {} on",
                  size(), count, offset);
}

Bytes Reader::read(std::uint64_t offset, std::uint64_t count) {
  check_range(offset, count);
  // Directories that share long values could keep us busy for ever.
  bytes_read_ += count;
  if (bytes_read_ > 8 * size() + 16 * kMiB) throw DataError("its directories overlap");
  Bytes bytes(count);
  pages_->read(offset, bytes);
  return bytes;
}

std::uint64_t Reader::number(ByteView bytes) const {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<unsigned>(bytes[is_big_endian_ ? i : bytes.size() - 1 - i]);
  }
  return value;
}

Directory::Directory(Reader& reader, std::uint64_t offset) : reader_(reader) {
  const std::size_t word = reader.offset_bytes();
  const std::size_t count_bytes = word == 8 ? 8 : 2;
  const std::size_t entry_bytes = 4 + 2 * word;
  const std::uint64_t count = reader.number(reader.read(offset, count_bytes));
  if (count > UINT16_MAX) fail<DataError>("the directory at byte {} is damaged", offset);
  entries_ = reader.read(offset + count_bytes, count * entry_bytes + word);
  const auto number_at = [&](std::size_t at, std::size_t bytes) {
    return reader.number(ByteView(entries_).subspan(at, bytes));
  };
  for (std::size_t at = 0; at < count * entry_bytes; at += entry_bytes) {
    // Of a tag that comes twice, as tifffile's description does, the first counts.
    tags_.try_emplace(static_cast<int>(number_at(at, 2)),
                      Entry{number_at(at + 2, 2), number_at(at + 4, word), at + 4 + word});
  }
  next_ = number_at(count * entry_bytes, word);
}

const Directory::Entry* Directory::find(int tag) const {
  const auto found = tags_.find(tag);
  return found != tags_.end() ? &found->second : nullptr;
}

Bytes Directory::values(const Entry& entry, std::uint64_t most) const {
  const ByteView field = ByteView(entries_).subspan(entry.field, reader_.offset_bytes());
  // No file holds so many, and the product must not overflow.
  const std::uint64_t size = std::min(entry.count, UINT64_MAX / 8) * value_bytes(entry.type);
  if (size > field.size()) return reader_.read(reader_.number(field), std::min(size, most));
  const ByteView held = field.first(std::min(size, most));
  return {held.begin(), held.end()};
}

std::uint64_t Directory::count(int tag) const {
  const Entry* entry = find(tag);
  return entry != nullptr ? entry->count : 0;
}

std::vector<std::uint64_t> Directory::integers(int tag) const {
  const Entry* entry = find(tag);
  const std::size_t width = entry != nullptr ? integer_bytes(entry->type) : 0;
  if (width == 0) return {};
  const Bytes bytes = values(*entry);
  std::vector<std::uint64_t> numbers(entry->count);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = reader_.number(ByteView(bytes).subspan(i * width, width));
  }
  return numbers;
}

std::int64_t Directory::integer(int tag, std::int64_t fallback) const {
  if (count(tag) == 0) return fallback;
  const std::vector<std::uint64_t> numbers = integers(tag);
  if (numbers.empty() || numbers.front() > UINT32_MAX) fail<DataError>("tag {} is damaged", tag);
  return static_cast<std::int64_t>(numbers.front());
}

std::vector<double> Directory::reals(int tag) const {
  const Entry* entry = find(tag);
  if (entry == nullptr || entry->type == TIFF_ASCII) return {};
  const std::size_t width = value_bytes(entry->type);
  const Bytes bytes = values(*entry);
  std::vector<double> numbers;
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    const ByteView value = ByteView(bytes).subspan(at, width);
    const std::uint64_t bits = reader_.number(value);
    if (entry->type == TIFF_RATIONAL) {
      numbers.push_back(static_cast<double>(reader_.number(value.first(4))) /
                        static_cast<double>(reader_.number(value.last(4))));
    } else if (entry->type == TIFF_FLOAT) {
      numbers.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    } else {
      numbers.push_back(entry->type == TIFF_DOUBLE ? std::bit_cast<double>(bits)
                                                   : static_cast<double>(bits));
    }
  }
  return numbers;
}

std::string Directory::text(int tag, std::uint64_t most) const {
  const Entry* entry = find(tag);
  if (entry == nullptr || value_bytes(entry->type) != 1) return "";
  const Bytes bytes = values(*entry, most);
  return as_utf8(as_text(bytes).substr(0, as_text(bytes).find('\0')));
}

}  // namespace chunkwise::internal::tiff
