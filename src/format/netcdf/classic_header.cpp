#include "format/netcdf/classic_header.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "codec/coders/filters.hpp"

namespace chunkwise::internal {

namespace {

enum class ListTag : std::uint8_t { Dimensions = 10, Variables = 11, Attributes = 12 };

constexpr std::int64_t kAlignment = 4;

template <class... Args>
[[noreturn]] void fail_damaged(fmt::format_string<Args...> format, Args&&... args) {
  throw DataError("its netCDF header is damaged: " +
                  fmt::format(format, std::forward<Args>(args)...));
}

class HeaderParser {
 public:
  explicit HeaderParser(const InputFile& file) : file_(file) {}

  ClassicHeader parse() {
    version_ = std::to_integer<int>(take(4)[3]);
    if (version_ != 1 && version_ != 2 && version_ != 5) {
      fail<DataError>("it starts as a netCDF file does, but has the unknown version {}", version_);
    }
    const std::uint64_t records = number(count_bytes());
    for (std::int64_t left = list(ListTag::Dimensions); left > 0; --left) {
      std::string dimension = name();
      dimensions_.emplace_back(std::move(dimension), count());
    }
    ClassicHeader header;
    header.attributes = attributes();
    for (std::int64_t left = list(ListTag::Variables); left > 0; --left) {
      const std::string key = name();
      ClassicVariable next = variable();
      next.place = std::ssize(header.variables);
      if (!header.variables.emplace(key, std::move(next)).second) {
        fail_damaged("two variables are called '{}'", key);
      }
    }
    lay_out_records(header, records);
    return header;
  }

 private:
  /// The next bytes, which last until the next call. It passes their padding too.
  MutableBytes take(std::int64_t size) {
    if (size > kMaxJsonBytes - at_) {
      fail<DataError>("its netCDF header is damaged, or past the limit of {} bytes", kMaxJsonBytes);
    }
    const std::int64_t start = std::exchange(at_, at_ + round_up(size, kAlignment));
    if (const std::size_t had = bytes_.size(); std::cmp_greater(at_, had)) {
      file_.check_range(start, at_ - start);
      bytes_.resize(std::min<std::uint64_t>(2 * at_ + 32 * kKiB, file_.size()));
      file_.read(had, std::span(bytes_).subspan(had));
    }
    return std::span(bytes_).subspan(start, size);
  }

  std::uint64_t number(int size) {
    std::uint64_t value = 0;
    for (const std::byte byte : take(size)) value = value << 8 | std::to_integer<unsigned>(byte);
    return value;
  }

  [[nodiscard]] int count_bytes() const { return version_ == 5 ? 8 : 4; }

  std::int64_t count() {
    const std::uint64_t value = number(count_bytes());
    if (value > INT64_MAX) fail_damaged("the count before byte {} is negative", at_);
    return static_cast<std::int64_t>(value);
  }

  std::int64_t list(ListTag tag) {
    const std::uint64_t found = number(4);
    const std::int64_t length = count();
    if (found != static_cast<std::uint64_t>(tag) && (found != 0 || length != 0)) {
      fail_damaged("the list before byte {} has the tag {}", at_, found);
    }
    return length;
  }

  std::string name() {
    std::string text(as_text(take(count())));
    text.resize(std::min(text.size(), text.find('\0')));
    if (text.empty()) fail_damaged("the name before byte {} is empty", at_);
    return as_utf8(text);
  }

  DType type() {
    const std::array types = {int8,  DType::bytes(1), int16,  int32, float32, float64,
                              uint8, uint16,          uint32, int64, uint64};
    const std::uint64_t code = number(4);
    if (code == 0 || code > types.size()) fail_damaged("{} is no type", code);
    return types.at(code - 1);
  }

  TypedAttributes attributes() {
    TypedAttributes found;
    for (std::int64_t left = list(ListTag::Attributes); left > 0; --left) {
      const std::string key = name();
      const DType dtype = type();
      const MutableBytes values = take(byte_size({count()}, dtype));
      if (dtype.is_text()) {
        found.add_text(key, std::string(as_text(values)));
      } else {
        swap_bytes(dtype, values, values);
        found.add_numbers(key, dtype, values);
      }
    }
    return found;
  }

  ClassicVariable variable() {
    ClassicVariable found;
    for (std::int64_t left = count(); left > 0; --left) {
      const std::int64_t id = count();
      if (id >= std::ssize(dimensions_)) fail_damaged("there is no dimension {}", id);
      const auto& [dimension, length] = dimensions_[id];
      if (length == 0 && !found.shape.empty()) {
        fail_damaged("the unlimited dimension '{}' is not a variable's first", dimension);
      }
      found.in_records |= length == 0;
      found.shape.push_back(length);
      found.dims.push_back(dimension);
    }
    found.attributes = attributes();
    found.dtype = type();
    take(count_bytes());  // The size, which is wrong beyond 4 GiB.
    found.offset = number(version_ == 1 ? 4 : 8);
    return found;
  }

  void lay_out_records(ClassicHeader& header, std::uint64_t records) const {
    std::vector<ClassicVariable*> in_records;
    for (auto& [key, variable] : header.variables) {
      if (std::cmp_less(variable.offset, at_) || variable.offset > INT64_MAX) {
        fail_damaged("'{}' starts at byte {}", key, variable.offset);
      }
      if (variable.in_records) in_records.push_back(&variable);
    }
    std::uint64_t first = file_.size();
    for (const ClassicVariable* variable : in_records) {
      auto bytes = static_cast<std::int64_t>(variable->dtype.itemsize());
      for (const std::int64_t extent : std::span(variable->shape).subspan(1)) {
        bytes = checked_multiply(bytes, extent);
      }
      if (bytes > INT64_MAX / 2 - header.record_bytes) fail_damaged("its records are too large");
      // The records of a variable that is alone in them are not padded.
      header.record_bytes += in_records.size() == 1 ? bytes : round_up(bytes, kAlignment);
      first = std::min(first, variable->offset);
    }
    if (in_records.empty()) return;
    // A file that was written as a stream does not count its records.
    if (records == (version_ == 5 ? UINT64_MAX : UINT32_MAX)) {
      records = (file_.size() - first) / header.record_bytes;
    }
    if (std::cmp_greater(records, INT64_MAX / header.record_bytes)) {
      fail_damaged("it counts {} records", records);
    }
    for (ClassicVariable* variable : in_records) {
      variable->shape[0] = static_cast<std::int64_t>(records);
    }
  }

  const InputFile& file_;
  Bytes bytes_;
  std::int64_t at_ = 0;
  int version_ = 0;
  /// The unlimited one has the length 0.
  std::vector<std::pair<std::string, std::int64_t>> dimensions_;
};

}  // namespace

ClassicHeader read_classic_header(const InputFile& file) {
  try {
    return HeaderParser(file).parse();
  } catch (const ValueError& error) {
    fail_damaged("{}", error.what());
  }
}

}  // namespace chunkwise::internal
