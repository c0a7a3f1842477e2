#include "format/formats.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "format/blosc2/blosc2.hpp"
#include "format/foreign.hpp"
#include "format/netcdf/netcdf.hpp"
#include "format/npy/npy.hpp"
#include "format/tiff/tiff.hpp"
#include "format/zarr/zarr.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kHdf5Signature = "\x89HDF";

// clang-format off
constexpr auto kFormats = std::to_array<Format>({
    {"zarr3",  "",      "",                   "Zarr v3",                  nullptr,     begin_zarr_draft},
    {"zarr2",  "",      "",                   "Zarr v2",                  nullptr,     begin_zarr_draft},
    {"nczarr", "",      "",                   "NCZarr",                   nullptr,     begin_zarr_draft},
    {"",       ".zip",  "PK\x03\x04",         "a zip file",               open_zip,    begin_zip_draft},
    {"npy",    ".npy",  "\x93NUMPY",          "a .npy file",              open_npy,    begin_npy_draft},
    {"netcdf", ".nc",   "CDF",                "a netCDF file",            open_netcdf, begin_netcdf_draft},
    {"netcdf", ".nc4",  "CDF",                "a netCDF file",            open_netcdf, begin_netcdf_draft},
    {"netcdf", ".h5",   "CDF",                "a netCDF file",            open_netcdf, begin_netcdf_draft},
    {"netcdf", ".hdf5", "CDF",                "a netCDF file",            open_netcdf, begin_netcdf_draft},
    {"",       ".nc",   kHdf5Signature,       "an HDF5 or netCDF-4 file", open_hdf5,   nullptr},
    {"b2nd",   ".b2nd", kBlosc2Signature,     "a Blosc2 array",           open_blosc2, begin_blosc2_draft},
    {kBlosc2DirectoryFormat, ".b2nd", kBlosc2Signature, "a Blosc2 array", open_blosc2, begin_blosc2_draft},
    {"tiff",   ".tif",  {"II*\0", 4},         "a TIFF file",              open_tiff,   nullptr},
    {"tiff",   ".tiff", {"MM\0*", 4},         "a TIFF file",              open_tiff,   nullptr},
    {"tiff",   ".tif",  {"II+\0", 4},         "a TIFF file",              open_tiff,   nullptr},
    {"tiff",   ".tif",  {"MM\0+", 4},         "a TIFF file",              open_tiff,   nullptr},
});
// clang-format on

template <class Test>
const Format* find_format(Test test) {
  const auto* found = std::ranges::find_if(kFormats, test);
  return found != kFormats.end() ? found : nullptr;
}

const Format* format_at(const Value& file, std::uint64_t offset) {
  std::string start(std::min<std::uint64_t>(file.size() - offset, 16), '\0');
  file.read(offset, std::as_writable_bytes(std::span(start)));
  return find_format([&](const Format& row) {
    return !row.signature.empty() && start.starts_with(row.signature);
  });
}

const Format* format_of_suffix(std::string_view key) {
  return find_format(
      [&](const Format& row) { return !row.suffix.empty() && key.ends_with(row.suffix); });
}

/// Such a path can be opened, but saving to it would make a folder that is called like a file.
void check_not_inside_file(const Location& target) {
  for (Location above = target; !above.key.empty();) {
    above = above.parent();
    if (format_of_suffix(above.key) == nullptr) continue;
    const Finding found = inspect(above);
    if (found.kind != Finding::Kind::Nothing && found.format == nullptr) continue;
    fail<ValueError>("{} goes on into a file; save to {} with name=\"{}\" (--name)", target.path(),
                     above.path(), target.key.substr(above.key.size() + 1));
  }
}

}  // namespace

const Format* format_of_file(const Value& file) {
  if (const Format* format = format_at(file, 0)) return format;
  // HDF5 may follow a "user block" of 512 bytes times a power of two, as in MATLAB's files.
  for (std::uint64_t offset = 512; offset < file.size(); offset *= 2) {
    const Format* format = format_at(file, offset);
    if (format != nullptr && format->signature == kHdf5Signature) return format;
  }
  return nullptr;
}

const Format* format_of_folder(const std::vector<std::string>& names) {
  if (std::ranges::count(names, kBlosc2IndexFile) == 0) return nullptr;
  return find_format([](const Format& row) { return row.name == "b2nd"; });
}

bool has_file_suffix(std::string_view key) { return format_of_suffix(key) != nullptr; }

const Format& format_to_write(const Location& target, const std::string& name) {
  check_not_inside_file(target);
  const Format* by_suffix = format_of_suffix(target.key);
  // A folder that is there stays one, whatever it is called.
  if (by_suffix != nullptr && inspect(target).kind == Finding::Kind::Zarr) by_suffix = nullptr;
  const Format* format = by_suffix != nullptr ? by_suffix : kFormats.data();
  if (!name.empty()) {
    const Format* named = find_format([&](const Format& row) { return row.name == name; });
    // A format with no name is a container for those that are folders.
    if (named == nullptr || !named->signature.empty() || !format->name.empty()) format = named;
  }
  if (name.empty() || (format != nullptr && format->signature.empty()))
    refuse_foreign_suffix(target);
  if (format != nullptr && format->begin != nullptr) return *format;
  std::string written;
  for (const Format& row : kFormats) {
    if (row.begin == nullptr || row.name.empty() || written.ends_with(row.name)) continue;
    written.append(written.empty() ? "" : ", ").append(row.name);
  }
  fail<ValueError>("cannot write {} in the format '{}'; the supported ones are {}", target.path(),
                   format != nullptr ? format->name : name, written);
}

}  // namespace chunkwise::internal
