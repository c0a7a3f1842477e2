#include "format/netcdf/hdf5/filters.hpp"

#include <fmt/format.h>
#include <liblzf/lzf.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "codec/coders/blosc.hpp"
#include "codec/coders/checksums.hpp"
#include "codec/coders/compressors.hpp"
#include "codec/coders/filters.hpp"
#include "format/netcdf/typed_attributes.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

/// LZF, which h5py brings along as a filter of its own. It is never written.
class LzfDecoder final : public ByteCodec {
 public:
  [[nodiscard]] std::size_t max_encoded_size(std::size_t size) const override { return size; }

  ByteView decode(ByteView encoded, MutableBytes room, Scratch& /*scratch*/) const override {
    // The library reads the first byte before it looks at the size.
    if (encoded.empty()) return encoded;
    const unsigned size = lzf_decompress(encoded.data(), encoded.size(), room.data(), room.size());
    if (size == 0) throw DataError("its LZF stream is damaged");
    return room.first(size);
  }
};

struct KnownFilter {
  H5Z_filter_t id;
  const char* name;
  /// Takes the filter's first parameter. Null for those that are left to the library.
  ByteCodecPtr (*make)(unsigned parameter);
};

// clang-format off
constexpr auto kFilters = std::to_array<KnownFilter>({
    {H5Z_FILTER_DEFLATE,     "zlib",        [](unsigned) { return make_zlib(1); }},
    {H5Z_FILTER_SHUFFLE,     "shuffle",     [](unsigned size) { return make_shuffle(std::max(size, 1U)); }},
    {H5Z_FILTER_FLETCHER32,  "fletcher32",  [](unsigned) { return make_checksum(Checksum::Fletcher32); }},
    {H5Z_FILTER_SZIP,        "szip",        nullptr},
    {H5Z_FILTER_NBIT,        "nbit",        nullptr},
    {H5Z_FILTER_SCALEOFFSET, "scaleoffset", nullptr},
    {307,                    "bzip2",       [](unsigned) { return make_bzip2(1); }},
    {32000,                  "lzf",         [](unsigned) -> ByteCodecPtr { return std::make_shared<LzfDecoder>(); }},
    {32001,                  "blosc",       [](unsigned) { return make_blosc({}); }},
    {kZstdFilter,            "zstd",        [](unsigned) { return make_zstd(0, false); }},
});
// clang-format on

}  // namespace

Pipeline::Pipeline(hid_t properties) {
  const int count = check(H5Pget_nfilters(properties));
  for (int i = 0; i < count; ++i) {
    unsigned parameter = 0;
    std::size_t parameters = 1;
    std::array<char, 64> name{};
    const H5Z_filter_t id = check(H5Pget_filter2(properties, i, nullptr, &parameters, &parameter,
                                                 name.size() - 1, name.data(), nullptr));
    const auto* known = std::ranges::find(kFilters, id, &KnownFilter::id);
    if (known == kFilters.end()) {
      fail<DataError>("unsupported HDF5 filter {}{}", id,
                      name[0] != 0 ? " (" + as_utf8(name.data()) + ")" : "");
    }
    steps_.push_back(
        {id, known->name, parameter, known->make != nullptr ? known->make(parameter) : nullptr});
  }
}

bool Pipeline::needs_library() const {
  return std::ranges::any_of(steps_, [](const Step& step) { return !step.codec; });
}

std::string Pipeline::unknown_to_library() const {
  const auto found =
      std::ranges::find_if(steps_, [](const Step& step) { return step.id >= H5Z_FILTER_RESERVED; });
  return found != steps_.end() ? found->name : "";
}

std::string Pipeline::name() const {
  std::vector<std::string> names;
  bool shuffled = false;
  for (const Step& step : steps_) {
    const auto level = static_cast<int>(step.parameter);
    if (step.id == H5Z_FILTER_SHUFFLE) {
      shuffled = true;
    } else if (step.id == H5Z_FILTER_DEFLATE) {
      names.push_back(fmt::format("{}:{}", shuffled ? "zlib" : "gzip", level));
    } else if (step.id == kZstdFilter) {
      names.push_back(shuffled ? fmt::format("zstd:{}", std::clamp(level, 1, 9))
                               : fmt::format("plain-zstd:{}", std::clamp(level, 0, 22)));
    } else if (step.id != H5Z_FILTER_FLETCHER32) {
      names.push_back(step.name);
    }
  }
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, "+"));
}

std::map<std::string, unsigned> Pipeline::parameters() const {
  std::map<std::string, unsigned> parameters;
  for (const Step& step : steps_) parameters[step.name] = step.parameter;
  return parameters;
}

CodecPtr Pipeline::encoder() const {
  Stages stages;
  for (const Step& step : steps_) {
    const auto level = static_cast<int>(step.parameter);
    if (step.id == H5Z_FILTER_DEFLATE) {
      stages.byte_codecs.push_back(make_zlib(level));
    } else if (step.id == kZstdFilter) {
      stages.byte_codecs.push_back(make_zstd(level, true));
    } else if (step.id == H5Z_FILTER_SHUFFLE || step.id == H5Z_FILTER_FLETCHER32) {
      stages.byte_codecs.push_back(step.codec);
    } else {
      return nullptr;
    }
  }
  return make_chain(std::move(stages));
}

void Pipeline::decode(ByteView stored, std::uint32_t skipped, MutableBytes values,
                      Scratch& scratch) const {
  const Scratch::Frame frame(scratch);
  const auto applies = [&](std::size_t step) { return (skipped >> step & 1) == 0; };
  std::size_t first = 0;
  while (first < steps_.size() && !applies(first)) ++first;
  // Only a mask that skips all filters may have more bits than there are filters.
  if (first < steps_.size() && std::uint64_t{skipped} >> steps_.size() != 0) {
    throw DataError("its entry in the index of chunks is damaged");
  }
  for (std::size_t i = steps_.size(); i-- > first;) {
    if (!applies(i)) continue;
    const ByteCodec& codec = *steps_[i].codec;
    const bool direct = i == first || codec.only_appends();
    stored =
        codec.decode(stored, direct ? values : scratch.take(foreign_bound(values.size())), scratch);
  }
  if (stored.size() != values.size()) {
    fail<DataError>("it holds {} bytes of values, not {}", stored.size(), values.size());
  }
  if (stored.data() != values.data()) std::ranges::copy(stored, values.begin());
}

}  // namespace chunkwise::internal::hdf5
