#include "format/netcdf/writing/compression.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/fail.hpp"
#include "codec/json.hpp"
#include "codec/spelling.hpp"
#include "format/netcdf/hdf5/filters.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

struct FilterChoice {
  H5Z_filter_t id;
  unsigned level = 0;
};

/// Adds what netCDF has in place of one Zarr codec. Returns false if it has nothing.
bool add_filters_like(const Json& codec, std::vector<FilterChoice>& filters) {
  const std::string name = extension_name(codec);
  const Json& config = extension_configuration(codec);
  const auto level = [&](const char* key, int most) {
    return static_cast<unsigned>(integer_member(config, key, 0, most, 1));
  };
  if (name == "gzip" || name == "numcodecs.zlib") {
    filters.push_back({H5Z_FILTER_DEFLATE, level("level", 9)});
  } else if (name == "zstd") {
    filters.push_back({kZstdFilter, level("level", 22)});
  } else if (name == "numcodecs.shuffle") {
    filters.push_back({H5Z_FILTER_SHUFFLE});
  } else if (name == "numcodecs.fletcher32") {
    filters.push_back({H5Z_FILTER_FLETCHER32});
  } else if (name == "blosc") {
    const std::string compressor = string_member(config, "cname", "");
    const std::string shuffle = string_member(config, "shuffle", "noshuffle");
    if ((compressor != "zlib" && compressor != "zstd") || shuffle == "bitshuffle") return false;
    if (shuffle == "shuffle") filters.push_back({H5Z_FILTER_SHUFFLE});
    filters.push_back(
        {compressor == "zlib" ? H5Z_FILTER_DEFLATE : kZstdFilter, level("clevel", 9)});
  } else {
    return name == "bytes" || name == "crc32c" || name == "vlen-utf8";
  }
  return true;
}

std::vector<FilterChoice> filters_for(const std::string& codecs, const std::string& option) {
  std::vector<FilterChoice> all;
  try {
    for (const Json& codec : parse_json(codecs)) {
      if (add_filters_like(codec, all)) continue;
      fail<ValueError>(
          "netCDF has no filter for the codec '{}'; it takes zlib, gzip, zstd, plain-zstd and "
          "none, with the filter shuffle or noshuffle",
          option);
    }
  } catch (const DataError& error) {
    fail<ValueError>("bad codec: {}", error.what());
  }
  return all;
}

}  // namespace

Layout netcdf_layout(Layout layout, const Coords& shape, DType dtype) {
  if (layout.codec.empty()) {
    const Favor favor = layout.favor.value_or(Favor::Speed);
    layout.codec = favor == Favor::Speed ? "zlib:1" : favor == Favor::Size ? "zlib:9" : "zlib:4";
  }
  filters_for(
      is_codec_list(layout.codec) ? layout.codec : codec_list_for(layout.codec, float32, false),
      layout.codec);
  if (!layout.block_shape && layout.chunk_shape) {
    // So that a bad shape is reported under the name that it was given by.
    choose_geometry(shape, dtype, Scalar::zero(dtype), {.chunk_shape = layout.chunk_shape}, {});
    layout.block_shape = layout.chunk_shape;
  }
  const Layout partition{.block_shape = layout.block_shape, .favor = Favor::Size};
  Coords block = choose_geometry(shape, dtype, Scalar::zero(dtype), partition, {}).block_shape;
  // HDF5 allows no chunk to be longer than an axis of fixed length.
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 0) block[axis] = std::min(block[axis], shape[axis]);
  }
  return {.block_shape = block.to_shape(), .codec = layout.codec, .keep_bits = layout.keep_bits};
}

void set_filters(hid_t properties, const std::string& codecs) {
  for (const auto& [id, level] : filters_for(codecs, codecs)) {
    if (id == H5Z_FILTER_SHUFFLE) {
      check(H5Pset_shuffle(properties));
    } else if (id == H5Z_FILTER_FLETCHER32) {
      check(H5Pset_fletcher32(properties));
    } else {
      // As an optional filter, zstd can be named though this library lacks it.
      check(H5Pset_filter(properties, id, H5Z_FLAG_OPTIONAL, 1, &level));
    }
  }
}

}  // namespace chunkwise::internal::hdf5
