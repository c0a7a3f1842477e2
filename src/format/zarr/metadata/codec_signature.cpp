#include "format/zarr/metadata/codec_signature.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "codec/json.hpp"

namespace chunkwise::internal {

namespace {

/// What these need for decoding is in their own headers.
bool describes_itself(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames{"blosc", "zstd", "gzip", "zlib", "lz4", "bz2"};
  return std::ranges::count(kNames, name.substr(name.find('.') + 1)) != 0;
}

bool is_default(const std::string& key, const Json& value) {
  return (key == "endian" && value == "little") || (key == "index_location" && value == "end");
}

std::string signature_of(const Json& codecs) {  // NOLINT(misc-no-recursion)
  std::string text;
  for (const Json& codec : codecs) {
    const std::string name = extension_name(codec);
    text += name + '(';
    std::map<std::string, std::string> settings;
    const Json& configuration = extension_configuration(codec);
    for (auto at = configuration.begin(); at != configuration.end(); ++at) {
      if (describes_itself(name) || is_default(at.key(), *at)) continue;
      const bool is_list = name == "sharding_indexed" && at.key().ends_with("codecs");
      settings[at.key()] = is_list ? signature_of(*at) : dump_json(*at);
    }
    for (const auto& [key, value] : settings) text.append(key).append("=").append(value) += ';';
    text += ')';
  }
  return text;
}

}  // namespace

std::string codec_signature(std::string_view codecs) { return signature_of(parse_json(codecs)); }

}  // namespace chunkwise::internal
