// The targets whose input is a file.

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "chunkwise/chunkwise.hpp"
#include "store/temporary_folder.hpp"
#include "targets.hpp"

namespace chunkwise::fuzz {

namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

fs::path place(std::string_view name) {
  static const internal::TemporaryFolder kFolder;
  return fs::path(kFolder.path()) / name;
}

std::string content(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  return {std::istreambuf_iterator(in), {}};
}

void write(const fs::path& file, std::string_view bytes) {
  fs::create_directories(file.parent_path());
  fs::remove(file);
  std::ofstream(file, std::ios::binary) << bytes;
}

Array sample() { return reshape(arange(0, 24, 1, int32), {4, 6}); }

void read_a_corner(const Group::Member& member) {
  if (const auto* group = std::get_if<Group>(&member)) {
    for (const std::string& name : group->names()) read_a_corner(group->member(name));
    return;
  }
  const auto& array = std::get<Array>(member);
  const Array corner = array[Key(array.ndim(), Slice{.stop = array.ndim() > 3 ? 1 : 6})];
  // Large blocks and items are allowed, and only cost time here.
  double bytes = static_cast<double>(array.dtype().itemsize());
  for (const std::int64_t extent : array.block_shape().value_or(Shape())) bytes *= extent;
  if (bytes > 1e6 || corner.nbytes() > 1'000'000) return;
  if (array.dtype() == string_) {
    std::ignore = corner.to_strings();
  } else {
    corner.read_into(std::vector<std::byte>(corner.nbytes()).data());
  }
}

void read_file(const fs::path& path) { read_a_corner(open(path, {.decode = false})); }

std::vector<std::string> metadata_seeds() {
  std::vector<std::string> documents;
  for (const char* codec : {"lz4", "gzip", "none", "pack", "zfp:rate=8"}) {
    const fs::path path = place("seed.zarr");
    create(path, {4, 6}, float32,
           {.fill_value = 1.5,
            .dims = Dims{"y", "x"},
            .attrs = R"({"a": [1, "\u00e9", null]})",
            .overwrite = true,
            .codec = codec});
    documents.push_back("3" + content(path / "zarr.json"));
  }
  documents.push_back(R"(2{"zarr_format": 2, "shape": [4, 6], "chunks": [2, 6], "dtype": ">i4",
      "order": "F", "fill_value": 0, "dimension_separator": "/", "compressor": null,
      "filters": [{"id": "delta", "dtype": ">i4"}, {"id": "shuffle", "elementsize": 4}]})");
  return documents;
}

/// The first character chooses the version of Zarr.
void run_metadata(std::string_view input) {
  const bool is_v2 = input.starts_with('2');
  const fs::path path = place(is_v2 ? "v2.zarr" : "v3.zarr");
  write(path / (is_v2 ? ".zarray" : "zarr.json"), input.substr(input.empty() ? 0 : 1));
  if (is_v2) write(path / "0/0", std::string(48, '\1'));
  read_file(path);
}

/// With no checksum, which a fuzzer would never get past.
fs::path sharded_array() {
  const fs::path path = place("shard.zarr");
  write(path / "zarr.json", R"({"zarr_format": 3, "node_type": "array", "shape": [4, 6],
    "data_type": "int32", "fill_value": 0, "chunk_key_encoding": {"name": "default"},
    "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [4, 6]}},
    "codecs": [{"name": "sharding_indexed", "configuration": {"chunk_shape": [2, 3],
      "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}],
      "index_codecs": [{"name": "bytes", "configuration": {"endian": "little"}}]}}]})");
  return path;
}

std::vector<std::string> shard_seeds() {
  const fs::path path = sharded_array();
  fs::remove_all(path / "c");
  open_array(path, {.mode = "r+"}).assign({ellipsis}, sample());
  return {content(path / "c/0/0")};
}

void run_shard(std::string_view input) {
  static const fs::path kPath = sharded_array();
  write(kPath / "c/0/0", input);
  read_file(kPath);
}

/// A classic netCDF file with a record dimension, an attribute and two records of one variable.
std::string classic_netcdf() {
  std::string file = "CDF\1";
  const auto put = [&](std::initializer_list<int> words) {
    for (const int word : words) file += "\0\0\0"s + static_cast<char>(word);
  };
  const auto put_name = [&](char letter) {
    put({1});
    file += letter + "\0\0\0"s;
  };
  put({2, 10, 1});
  put_name('t');
  put({0, 12, 1});
  put_name('a');
  put({4, 1, 7, 11, 1});
  put_name('v');
  put({1, 0, 0, 0, 4, 4});
  put({static_cast<int>(file.size()) + 4, 5, 6});
  return file;
}

/// A TIFF file of one page, whose one strip holds 2 x 3 bytes in some `compression`.
std::string tiff_page(int compression, const std::string& strip, const std::string& description) {
  std::string file = "II*\0"s;
  const auto put = [&](std::size_t number, int bytes) {
    for (int i = 0; i < bytes; ++i) file += static_cast<char>(number >> (8 * i));
  };
  put(8 + strip.size() + description.size(), 4);
  file += strip + description;
  const std::vector<std::array<std::size_t, 4>> entries{
      {256, 4, 1, 3},
      {257, 4, 1, 2},
      {258, 3, 1, 8},
      {259, 3, 1, static_cast<std::size_t>(compression)},
      {270, 2, description.size(), 8 + strip.size()},
      {273, 4, 1, 8},
      {277, 3, 1, 1},
      {278, 4, 1, 2},
      {279, 4, 1, strip.size()},
      {317, 3, 1, 2}};
  put(entries.size(), 2);
  for (const auto& [tag, type, count, value] : entries) {
    put(tag | type << 16 | count << 32, 8);
    put(value, 4);
  }
  put(0, 4);
  return file;
}

std::vector<std::string> file_seeds() {
  std::vector<std::string> files{
      classic_netcdf(), tiff_page(1, "abcdef", "ImageJ=1\nslices=1\nunit=um\n"),
      tiff_page(32773, "\5abcdef", R"({"shape": [1, 2, 3], "axes": "ZYX"})"),
      tiff_page(1, "abcdef",
                R"(<OME><Image><Pixels DimensionOrder="XYZCT" SizeX="3" SizeY="2" SizeZ="2">)"
                R"(<TiffData IFD="0" FirstZ="1"/></Pixels></Image></OME>)")};
  for (const char* name : {"seed.npy", "seed.b2nd", "seed.zip"}) {
    sample().save(place(name), {.overwrite = true});
    files.push_back(content(place(name)));
  }
  return files;
}

void run_file(std::string_view input) {
  if (input.find("\x89HDF") != std::string_view::npos) throw ValueError("not our parser");
  write(place("file"), input);
  read_file(place("file"));
}

}  // namespace

const Target kMetadata{"metadata", metadata_seeds, run_metadata};
const Target kShard{"shard", shard_seeds, run_shard};
const Target kFile{"file", file_seeds, run_file};

}  // namespace chunkwise::fuzz
