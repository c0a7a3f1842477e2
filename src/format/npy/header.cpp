#include "format/npy/header.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/strided.hpp"
#include "codec/json.hpp"
#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kVersionSize = 2;
constexpr std::uint64_t kMaxHeaderBytes = kMiB;

/// The header is a Python literal of strings, bools, integers and tuples.
std::string as_json(std::string_view literal) {
  std::string json;
  bool quoted = false;
  for (const char letter : literal) {
    if (letter == '\'' || letter == '"') {
      quoted = !quoted;
      json += '"';
    } else if (quoted) {
      json += letter;
    } else if (letter == ')' || letter == ']' || letter == '}') {
      if (json.ends_with(',')) json.pop_back();
      json += letter == '}' ? '}' : ']';
    } else if (letter != ' ' && letter != 'L') {  // Python 2 ends a long integer in L.
      json +=
          letter == '(' ? '[' : static_cast<char>(std::tolower(static_cast<std::uint8_t>(letter)));
    }
  }
  return json;
}

}  // namespace

NpyHeader read_npy_header(const Value& file) {
  std::array<std::byte, kMagic.size() + kVersionSize + sizeof(std::uint32_t)> start{};
  file.read(0, start);
  const auto version = std::to_integer<int>(start[kMagic.size()]);
  if (version < 1 || version > 3) fail<DataError>("unsupported .npy version {}", version);
  const std::byte* length = &start[kMagic.size() + kVersionSize];
  const std::uint64_t offset = start.size() - (version == 1 ? sizeof(std::uint16_t) : 0);
  const std::uint64_t size =
      version == 1 ? load_little<std::uint16_t>(length) : load_little<std::uint32_t>(length);
  if (size > kMaxHeaderBytes) {
    fail<DataError>("its header of {} bytes is past the limit of {}", size, kMaxHeaderBytes);
  }
  std::string text(size, '\0');
  file.read(offset, std::as_writable_bytes(std::span(text)));

  const Json fields = parse_json(as_json(text));
  const Json& order = required_member(fields, "fortran_order");
  if (!order.is_boolean()) fail<DataError>("'fortran_order' is {}, not a bool", excerpt(order));
  const NpyHeader header{type_member(fields, "descr"), coords_member(fields, "shape", 0),
                         order.get<bool>(), offset + size};
  check_shape(header.shape, header.type.dtype);
  const std::uint64_t needed = header.size + byte_size(header.shape, header.type.dtype);
  if (file.size() < needed) {
    fail<DataError>("it has {} bytes, but its shape {} needs {}", file.size(),
                    to_string(header.shape), needed);
  }
  return header;
}

Coords npy_strides(const NpyHeader& header) {
  Coords shape = header.shape;
  if (header.fortran_order) std::ranges::reverse(shape);
  Coords strides = dense_strides(shape, header.type.dtype.itemsize());
  if (header.fortran_order) std::ranges::reverse(strides);
  return strides;
}

Coords npy_slab(const NpyHeader& header) {
  const int rank = header.shape.size();
  Coords slab(rank, 1);
  auto room = static_cast<std::int64_t>(kMiB / header.type.dtype.itemsize());
  for (int step = 0; step < rank && room > 1; ++step) {
    const int axis = header.fortran_order ? step : rank - 1 - step;
    const std::int64_t extent = std::max<std::int64_t>(header.shape[axis], 1);
    slab[axis] = std::min(extent, room);
    room /= extent;
  }
  return slab;
}

std::string npy_header_for(const Coords& shape, DType dtype) {
  std::string extents;
  for (const std::int64_t extent : shape) extents += fmt::format("{},", extent);
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}",
                                 type_string({dtype}), extents);
  // The values begin at a multiple of 64 bytes.
  constexpr std::size_t kAround = kMagic.size() + kVersionSize + sizeof(std::uint16_t) + 1;
  text.append((64 - (text.size() + kAround) % 64) % 64, ' ') += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                       static_cast<char>(text.size() / 256)};
  return std::string(kMagic) + version_and_length + text;
}

}  // namespace chunkwise::internal
