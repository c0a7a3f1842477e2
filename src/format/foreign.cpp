#include "format/foreign.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "chunkwise/error.hpp"

namespace chunkwise::internal {

namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  std::string_view words;
};

constexpr std::string_view kWebPage = "a web page, as a failed download leaves";

constexpr auto kSignatures = std::to_array<Signature>({
    {"GRIB", "GRIB"},
    {"\x0e\x03\x13\x01", "HDF4"},
    {"II*\0"sv, "TIFF"},
    {"MM\0*"sv, "TIFF"},
    {"II+\0"sv, "TIFF"},
    {"PAR1", "Parquet"},
    {"SIMPLE  =", "FITS"},
    {"\x1f\x8b", "gzip; unpack it first"},
    {"BZh", "bzip2; unpack it first"},
    {"<!DOCTYPE html", kWebPage},
    {"<!doctype html", kWebPage},
    {"<html", kWebPage},
    {"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the data"},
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

}  // namespace chunkwise::internal
