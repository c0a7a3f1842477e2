#include "base/dtypes.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/times.hpp"

namespace chunkwise {

namespace {

using internal::fail;
using Kind = DType::Kind;

std::uint32_t text_itemsize(char letter, std::int64_t length, std::int64_t character_size) {
  const std::int64_t longest = (std::int64_t{1} << 24) / character_size;
  if (length < 1 || length > longest) {
    fail<TypeError>("unsupported dtype '{}{}': the length must be from 1 to {}", letter, length,
                    longest);
  }
  return static_cast<std::uint32_t>(length * character_size);
}

/// Removes the number at the start of `text`, if there is one.
std::optional<std::int64_t> take_number(std::string_view& text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return {};
  text = {end, text.end()};
  return number;
}

/// `step` is "" or like "[10ms]".
std::optional<DType> parse_step(std::string_view step) {
  if (step.empty()) return DType::timedelta(TimeUnit::Generic);
  if (!step.starts_with('[') || !step.ends_with(']')) return {};
  step = step.substr(1, step.size() - 2);
  const std::int64_t multiplier = take_number(step).value_or(1);
  const auto unit = internal::find_time_unit(step);
  if (!unit) return {};
  return DType::timedelta(*unit, multiplier);
}

DType promote_numbers(DType a, DType b) {
  if (a.is_bool()) return b;
  if (b.is_bool()) return a;
  if (a.kind() == b.kind()) return a.itemsize() >= b.itemsize() ? a : b;
  if (a.is_complex() || b.is_complex()) {
    const DType part = promote_numbers(internal::part_type(a), internal::part_type(b));
    return part == float64 ? complex128 : complex64;
  }
  if (b.is_float() || (b.is_signed() && !a.is_float())) std::swap(a, b);
  // `a` is now the float, or else the signed integer. It must be wider than `b` to hold all of it.
  const std::size_t itemsize = std::max(a.itemsize(), 2 * b.itemsize());
  for (const DType dtype : internal::kNumberDTypes) {
    if (dtype.kind() == a.kind() && dtype.itemsize() == itemsize) return dtype;
  }
  return float64;
}

}  // namespace

DType DType::timedelta(TimeUnit unit, std::int64_t multiplier) {
  if (multiplier < 1 || multiplier > INT32_MAX) {
    fail<TypeError>("a unit of time cannot have the multiplier {}", multiplier);
  }
  DType dtype(Kind::Timedelta, sizeof(std::int64_t));
  dtype.unit_ = unit;
  dtype.multiplier_ = unit == TimeUnit::Generic ? 1 : static_cast<std::int32_t>(multiplier);
  return dtype;
}

DType DType::datetime(TimeUnit unit, std::int64_t multiplier) {
  DType dtype = timedelta(unit, multiplier);
  dtype.kind_ = Kind::Datetime;
  return dtype;
}

DType DType::bytes(std::int64_t length) { return {Kind::Bytes, text_itemsize('S', length, 1)}; }
DType DType::unicode(std::int64_t length) { return {Kind::Unicode, text_itemsize('U', length, 4)}; }

std::string DType::name() const {
  if (is_bool()) return "bool";
  if (kind_ == Kind::String) return "string";
  if (is_text()) {
    return fmt::format("{}{}", kind_ == Kind::Bytes ? 'S' : 'U', internal::text_length(*this));
  }
  if (is_time()) {
    const char* family = is_datetime() ? "datetime64" : "timedelta64";
    if (unit_ == TimeUnit::Generic) return family;
    return fmt::format("{}[{}{}]", family, multiplier_ == 1 ? "" : std::to_string(multiplier_),
                       internal::time_unit_name(unit_));
  }
  const char* family = is_complex() ? "complex" : "float";
  if (is_integer()) family = is_signed() ? "int" : "uint";
  return fmt::format("{}{}", family, 8 * itemsize());
}

DType DType::parse(std::string_view name) {
  for (const DType dtype : internal::kNumberDTypes) {
    if (dtype.name() == name) return dtype;
  }
  if (name == "string") return string_;
  for (const DType family : {datetime(TimeUnit::Generic), timedelta(TimeUnit::Generic)}) {
    if (!name.starts_with(family.name())) continue;
    const auto step = parse_step(name.substr(family.name().size()));
    if (step) return internal::with_step_of(family.kind(), *step);
  }
  if (name.starts_with('S') || name.starts_with('U')) {
    std::string_view rest = name.substr(1);
    const auto length = take_number(rest);
    if (length && rest.empty()) return name.front() == 'S' ? bytes(*length) : unicode(*length);
  }
  std::string known;
  for (const DType dtype : internal::kNumberDTypes) known += dtype.name() + ", ";
  fail<TypeError>(
      "unsupported dtype '{}'; the supported ones are {}datetime64[unit], timedelta64[unit], "
      "S<length>, U<length> and string",
      name, known);
}

DType promote_types(DType a, DType b) {
  if (a == b) return a;
  if (a.is_number() && b.is_number()) return promote_numbers(a, b);
  if (a.is_time() && b.is_time()) {
    const Kind kind = std::min(a.kind(), b.kind());
    return internal::common_time_type(internal::with_step_of(kind, a),
                                      internal::with_step_of(kind, b));
  }
  const auto [low, high] = a.kind() <= b.kind() ? std::pair(a, b) : std::pair(b, a);
  if (high.is_timedelta() && low.kind() < Kind::Float && low != uint64) return high;
  if (high == string_ && low.kind() == Kind::Unicode) return high;
  if (low.is_text() && high != string_) {
    const std::int64_t length = std::max(internal::text_length(a), internal::text_length(b));
    return high.kind() == Kind::Bytes ? DType::bytes(length) : DType::unicode(length);
  }
  fail<TypeError>("{} and {} have no common type", a.name(), b.name());
}

bool internal::can_cast_same_kind(DType from, DType to) {
  if (from.is_text() || to.is_text()) {
    return from.is_text() && to.is_text() && (to.kind() != Kind::Bytes || from.kind() == to.kind());
  }
  if (from.is_time()) {
    if (from.kind() != to.kind()) return false;
    return from.is_datetime() || from.time_unit() == TimeUnit::Generic ||
           counts_months(from) == counts_months(to);
  }
  if (to.is_time()) return to.is_timedelta() && from.kind() < Kind::Float;
  const auto order = [](DType dtype) {
    if (dtype.is_integer()) return dtype.is_unsigned() ? 1 : 2;
    return static_cast<int>(dtype.kind());
  };
  return order(from) <= order(to);
}

void internal::refuse_dtype(std::string_view what, DType dtype) {
  fail<TypeError>("{} is not supported for {}", what, dtype.name());
}

void internal::refuse_itemsize(std::size_t itemsize) {
  fail<TypeError>("this operation is not supported for elements of {} bytes", itemsize);
}

}  // namespace chunkwise
