#include "format/blosc2/msgpack.hpp"

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "codec/type_string.hpp"
#include "format/conventions/fill_attribute.hpp"

namespace chunkwise::internal {

namespace {

[[noreturn]] void fail_malformed() { fail<DataError>("its metadata is damaged"); }

/// python-blosc2's numbers for the types that it adds to MessagePack.
constexpr int kComplexExtension = 44;
constexpr int kSetExtension = 45;
constexpr int kNumpyExtension = 46;
/// JSON takes many times the memory of the bytes.
constexpr std::size_t kMaxNumpyBytes = kMiB / 4;

/// From python-blosc2's map of "dtype", "shape" and "data". Throws DataError for other than
/// numbers.
Json numpy_values(const Json& array) {
  const StoredType type = type_member(required_member(array, "dtype"), "str");
  const Coords shape = coords_member(array, "shape", 0);
  const std::string data = string_member(array, "data");
  if (!type.dtype.is_number() || type.big_endian || data.size() > kMaxNumpyBytes) {
    throw DataError("a NumPy array that is large, big-endian or not of numbers");
  }
  check_shape(shape, type.dtype);
  if (std::ssize(data) != byte_size(shape, type.dtype)) fail_malformed();
  Json values = Json::array();
  for (std::size_t at = 0; at < data.size(); at += type.dtype.itemsize()) {
    values.push_back(attribute_of(Scalar::from_bytes(type.dtype, &data[at])));
  }
  nest_attribute(values, shape);
  return shape.empty() ? values.front() : values;
}

}  // namespace

ByteView MsgpackReader::take(std::size_t size) {
  if (size > rest_.size()) fail_malformed();
  const ByteView taken = rest_.first(size);
  rest_ = rest_.subspan(size);
  return taken;
}

std::string_view MsgpackReader::text(std::size_t size) { return as_text(take(size)); }

void MsgpackReader::expect(Mark mark) {
  if (static_cast<Mark>(byte()) != mark) fail_malformed();
}

// The JSON library's own reader has no limit to its depth, and takes only strings as keys.
Json MsgpackReader::value(int levels_left) {  // NOLINT(misc-no-recursion)
  if (levels_left == 0) fail_malformed();
  const std::uint8_t mark = byte();
  if (mark < 0x80 || mark >= 0xe0) return static_cast<std::int8_t>(mark);
  if (mark < 0x90) return map(mark - 0x80, levels_left);
  if (mark < 0xa0) return list(mark - 0x90, levels_left);
  if (mark < 0xc0) return text(mark - 0xa0);
  // clang-format off
  switch (mark) {
    case 0xc0: return nullptr;
    case 0xc2: return false;
    case 0xc3: return true;
    case 0xca: return number<float>();
    case 0xcb: return number<double>();
    case 0xcc: return number<std::uint8_t>();
    case 0xcd: return number<std::uint16_t>();
    case 0xce: return number<std::uint32_t>();
    case 0xcf: return number<std::uint64_t>();
    case 0xd0: return number<std::int8_t>();
    case 0xd1: return number<std::int16_t>();
    case 0xd2: return number<std::int32_t>();
    case 0xd3: return number<std::int64_t>();
    case 0xc4: case 0xd9: return text(number<std::uint8_t>());
    case 0xc5: case 0xda: return text(number<std::uint16_t>());
    case 0xc6: case 0xdb: return text(number<std::uint32_t>());
    case 0xc7: return extension(number<std::uint8_t>(), levels_left);
    case 0xc8: return extension(number<std::uint16_t>(), levels_left);
    case 0xc9: return extension(number<std::uint32_t>(), levels_left);
    case 0xd4: case 0xd5: case 0xd6: case 0xd7: case 0xd8:
      return extension(std::size_t{1} << (mark - 0xd4), levels_left);
    case 0xdc: return list(number<std::uint16_t>(), levels_left);
    case 0xdd: return list(number<std::uint32_t>(), levels_left);
    case 0xde: return map(number<std::uint16_t>(), levels_left);
    case 0xdf: return map(number<std::uint32_t>(), levels_left);
    default: fail_malformed();
  }
  // clang-format on
}

Json MsgpackReader::list(std::size_t size, int levels_left) {  // NOLINT(misc-no-recursion)
  Json items = Json::array();
  for (std::size_t i = 0; i < size; ++i) {
    Json item = value(levels_left - 1);
    if (i != 0 || item != "__tuple__") items.push_back(std::move(item));
  }
  return items;
}

Json MsgpackReader::map(std::size_t size, int levels_left) {  // NOLINT(misc-no-recursion)
  Json object = Json::object();
  auto& members = object.get_ref<Json::object_t&>();
  for (std::size_t i = 0; i < size; ++i) {
    const Json key = value(1);
    // Appended without the search for an equal key, which would take quadratic time.
    members.emplace_back(key.is_string() ? key.get<std::string>() : dump_json(key), nullptr);
    members.back().second = value(levels_left - 1);
  }
  return object;
}

Json MsgpackReader::extension(std::size_t size, int levels_left) {  // NOLINT(misc-no-recursion)
  const int code = byte();
  MsgpackReader inner(take(size));
  if (code == kSetExtension) return inner.value(levels_left - 1);
  if (code == kNumpyExtension) return numpy_values(inner.value(levels_left - 1));
  if (code != kComplexExtension) return unread_attribute("a Blosc2 object");
  const auto real = inner.number<double>();
  return Json::array({real, inner.number<double>()});
}

void MsgpackWriter::byte(int value) { bytes.push_back(static_cast<std::byte>(value)); }

void MsgpackWriter::append(ByteView more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

}  // namespace chunkwise::internal
