#include "format/foreign.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/fail.hpp"
#include "base/parsing.hpp"

namespace chunkwise::internal {

namespace {

struct Signature {
  std::string_view start;
  std::string_view words;
};

constexpr std::string_view kWebPage = "a web page, as a failed download leaves";

constexpr auto kSignatures = std::to_array<Signature>({
    {"GRIB", "GRIB"},
    {"\x0e\x03\x13\x01", "HDF4"},
    {"\x89PNG", "PNG"},
    {"\xff\xd8\xff", "JPEG"},
    {"PAR1", "Parquet"},
    {"SIMPLE  =", "FITS"},
    {"\x1f\x8b", "gzip; unpack it first"},
    {"BZh", "bzip2; unpack it first"},
    {"<!DOCTYPE html", kWebPage},
    {"<!doctype html", kWebPage},
    {"<html", kWebPage},
    {"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the data"},
});

constexpr auto kUnwrittenSuffixes = std::to_array<std::string_view>({
    ".tif",  ".tiff", ".btf",  ".tf2",  ".tf8",   ".gtiff", ".geotiff", ".svs",  ".png",     ".jpg",
    ".jpeg", ".jp2",  ".jxl",  ".gif",  ".bmp",   ".webp",  ".avif",    ".exr",  ".svg",     ".pdf",
    ".mp4",  ".avi",  ".czi",  ".lif",  ".nd2",   ".ims",   ".dcm",     ".nii",  ".nrrd",    ".mha",
    ".mrc",  ".n5",   ".fits", ".grib", ".grib2", ".grb",   ".grb2",    ".hdf",  ".mat",     ".npz",
    ".pkl",  ".vtk",  ".vti",  ".csv",  ".tsv",   ".txt",   ".json",    ".xlsx", ".parquet", ".gz",
});

std::string file_content(const Value& file) {
  if (file.size() == 0) return "it is empty";
  std::string start(std::min<std::uint64_t>(file.size(), 32), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  for (const Signature& signature : kSignatures) {
    if (start.starts_with(signature.start)) return fmt::format("it looks like {}", signature.words);
  }
  return "";
}

std::string folder_content(std::vector<std::string> names) {
  constexpr std::size_t kMostShown = 5;
  std::ranges::sort(names);
  const std::size_t shown = std::min(names.size(), kMostShown);
  return fmt::format("it holds {}{}", fmt::join(std::span(names).first(shown), ", "),
                     shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

}  // namespace

std::string foreign_content(const Location& location) {
  if (location.store->traits().has_latency) return "";
  try {
    std::vector<std::string> names = location.store->list(location.key);
    if (!names.empty()) return folder_content(std::move(names));
    const std::unique_ptr<Value> file = location.store->open(location.key);
    return file ? file_content(*file) : "";
  } catch (const IoError&) {  // An empty folder, or a path that goes on into a file
    return "";
  }
}

void refuse_foreign_suffix(const Location& target) {
  const std::string name = lowered(last_part(target.key));
  const auto* suffix = std::ranges::find_if(
      kUnwrittenSuffixes, [&](std::string_view ending) { return name.ends_with(ending); });
  // A folder that is there stays one, whatever it is called.
  if (suffix == kUnwrittenSuffixes.end() || inspect(target).kind == Finding::Kind::Zarr) return;
  fail<ValueError>(
      "cannot save to {}: chunkwise writes no {} files; use .zarr, .zip, .nc, .h5, .b2nd or .npy",
      target.path(), *suffix);
}

}  // namespace chunkwise::internal
