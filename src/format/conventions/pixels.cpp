#include "format/conventions/pixels.hpp"

#include <array>
#include <string_view>
#include <utility>

namespace chunkwise::internal {

std::string full_unit_name(const std::string& unit) {
  // "µ" is either the micro sign or the Greek letter, and ImageJ writes it as an escape.
  constexpr auto kNames = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"\u00c5", "angstrom"},
      {"\u212b", "angstrom"},
      {"pm", "picometer"},
      {"nm", "nanometer"},
      {"\u00b5m", "micrometer"},
      {"\u03bcm", "micrometer"},
      {"\\u00B5m", "micrometer"},
      {"um", "micrometer"},
      {"micron", "micrometer"},
      {"microns", "micrometer"},
      {"mm", "millimeter"},
      {"cm", "centimeter"},
      {"m", "meter"},
      {"km", "kilometer"},
      {"in", "inch"},
      {"ns", "nanosecond"},
      {"\u00b5s", "microsecond"},
      {"ms", "millisecond"},
      {"msec", "millisecond"},
      {"s", "second"},
      {"sec", "second"},
      {"min", "minute"},
      {"h", "hour"},
      {"d", "day"},
  });
  for (const auto& [spelling, name] : kNames) {
    if (unit == spelling) return std::string(name);
  }
  return unit;
}

}  // namespace chunkwise::internal
