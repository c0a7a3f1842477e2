#include "format/netcdf/writing/names.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "format/netcdf/conventions.hpp"
#include "format/netcdf/typed_attributes.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

constexpr std::size_t kLongestName = 256;

/// Null for a good name.
const char* fault_of(std::string_view name) {
  if (name.empty()) return "is empty";
  if (name.size() > kLongestName) return "has more than 256 bytes";
  if (!is_utf8(name)) return "is not UTF-8";
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(name[at]); };
  const int folded = byte(0) | 0x20;
  if (byte(0) < 0x80 && name[0] != '_' && (folded < 'a' || folded > 'z') &&
      (name[0] < '0' || name[0] > '9')) {
    return "does not start with a letter, a digit or '_'";
  }
  if (name.back() == ' ') return "ends in a space";
  if (name.starts_with(kNonCoordinatePrefix)) return "is reserved";
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '/') return "holds a '/'";
    if (byte(at) < 0x20 || byte(at) == 0x7f) return "holds a control character";
    // U+0300 to U+036F. netCDF composes the names that it is asked for, and would not find this.
    if (byte(at) == 0xcc || (byte(at) == 0xcd && byte(at + 1) < 0xb0)) {
      return "holds a combining accent; use the composed letter (NFC)";
    }
  }
  return nullptr;
}

}  // namespace

void check_netcdf_name(std::string_view name, std::string_view what) {
  if (const char* fault = fault_of(name)) {
    fail<ValueError>("netCDF does not allow {} as the name of {}, since it {}",
                     excerpt(as_utf8(name)), what, fault);
  }
}

}  // namespace chunkwise::internal::hdf5
