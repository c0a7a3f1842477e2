#include "cluster/collective/files/manifest.hpp"

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "codec/coders/checksums.hpp"
#include "store/directory_store.hpp"

namespace chunkwise::internal::inline collective {

namespace {

constexpr std::string_view kHeading = "chunkwise checkpoint 1";

std::string last_line_for(std::string_view text) {
  return fmt::format("end {:08x}\n", crc32c(std::as_bytes(std::span(text))));
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
    lines.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return lines;
}

FileRecord parse_record(std::string_view line, const std::string& path) {
  FileRecord record;
  const char* end = line.data() + line.size();
  const char* at = std::from_chars(line.data(), end, record.crc32c, 16).ptr;
  if (at != end) at = std::from_chars(at + 1, end, record.size).ptr;
  if (at != end) record.key.assign(at + 1, end);
  if (record.key.empty() || record.line() != std::string(line) + '\n') {
    fail<DataError>("{} has a line that names no file", path);
  }
  check_key(record.key);
  return record;
}

}  // namespace

void FileRecord::add(ByteView bytes) {
  size += bytes.size();
  crc32c = internal::crc32c(bytes, crc32c);
}

std::string FileRecord::line() const { return fmt::format("{:08x} {} {}\n", crc32c, size, key); }

void FileRecord::verify(const std::string& folder) const {
  const std::string path = join_key(folder, key);
  const std::unique_ptr<Value> file = make_directory_store(folder)->open(key);
  if (!file) fail<DataError>("{} is missing", path);
  if (file->size() != size) fail<DataError>("{} has {} bytes, not {}", path, file->size(), size);
  FileRecord found;
  file->for_each_piece(256 * kKiB, [&](std::uint64_t, ByteView piece) { found.add(piece); });
  if (found.crc32c != crc32c) fail<DataError>("{} fails its checksum", path);
}

std::string Manifest::text(std::string_view attrs, std::string_view lines) {
  std::vector<std::string_view> sorted = split_lines(lines);
  std::ranges::sort(sorted, {}, [](std::string_view line) {
    return line.substr(line.find(' ', line.find(' ') + 1));
  });
  std::string text = fmt::format("{}\n{}\n", kHeading, attrs);
  for (const std::string_view line : sorted) (text += line) += '\n';
  return text + last_line_for(text);
}

Manifest Manifest::parse(std::string_view text, const std::string& path) {
  const std::string_view body =
      text.substr(0, text.size() - std::min(text.size(), last_line_for("").size()));
  const std::vector<std::string_view> lines = split_lines(body);
  if (text.substr(body.size()) != last_line_for(body) || lines.size() < 2) {
    fail<DataError>("{} fails its checksum", path);
  }
  if (lines[0] != kHeading) fail<ValueError>("{} needs a later release of chunkwise", path);
  Manifest manifest{std::string(lines[1]), {}};
  for (const std::string_view line : std::span(lines).subspan(2)) {
    manifest.files.push_back(parse_record(line, path));
  }
  return manifest;
}

}  // namespace chunkwise::internal::inline collective
