#include "codec/spelling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "codec/catalogue.hpp"
#include "codec/coders/blosc.hpp"
#include "codec/coders/strings.hpp"
#include "codec/coders/zfp.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

namespace {

struct Compressor {
  std::string_view name;
  std::string_view zarr_name;
  int usual_level;
  int top_level;
  std::string_view level_key = "level";

  [[nodiscard]] bool is_blosc() const { return zarr_name == "blosc"; }
};

// clang-format off
constexpr std::array<Compressor, 8> kCompressors{{
    {"lz4",        "blosc", 5, 9},
    {"zstd",       "blosc", 5, 9},
    {"lz4hc",      "blosc", 5, 9},
    {"blosclz",    "blosc", 5, 9},
    {"zlib",       "blosc", 5, 9},
    {"gzip",       "gzip",  5, 9},
    {"plain-zstd", "zstd",  0, 22},
    {"lzma",       "numcodecs.lzma", 6, 9, "preset"},
}};
// clang-format on

struct ZfpSpelling {
  std::string_view prefix;
  ZfpMode mode;
  std::string_view key;
};

constexpr std::array<ZfpSpelling, 3> kZfpSpellings{{
    {"zfp:accuracy=", ZfpMode::Accuracy, "tolerance"},
    {"zfp:rate=", ZfpMode::Rate, "rate"},
    {"zfp:precision=", ZfpMode::Precision, "precision"},
}};

constexpr std::string_view kPack = "chunkwise.pack";
constexpr std::string_view kDelta = "chunkwise.delta";
constexpr std::string_view kZfp = "numcodecs.zfpy";

std::string_view plain_serializer(DType dtype) {
  return dtype == string_ ? R"({"name":"vlen-utf8","configuration":{}})"
                          : R"({"name":"bytes","configuration":{"endian":"little"}})";
}

[[noreturn]] void fail_unknown(std::string_view name) {
  std::string known = "pack, none";
  for (const Compressor& compressor : kCompressors) known.append(", ").append(compressor.name);
  for (const ZfpSpelling& zfp : kZfpSpellings) known.append(", ").append(zfp.prefix).append("N");
  fail<ValueError>(
      "unknown codec '{}'; the known ones are {}, or a list of Zarr v3 codec objects. A level and "
      "a filter go after the name, as in 'zstd:9,bitshuffle'",
      name, known);
}

/// Removes `separator` and what follows it from `text`, and returns the latter.
std::optional<std::string_view> cut(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

std::string zfp_codec(const ZfpSpelling& zfp, std::string_view name, DType dtype) {
  const std::optional<double> value = parse_number<double>(name.substr(zfp.prefix.size()));
  if (!value || !std::isfinite(*value) || *value <= 0) {
    fail<ValueError>("codec '{}' needs a positive number after the '='", name);
  }
  if (!dtype.is_float())
    fail<ValueError>("codec '{}' is for floats, not for {}", name, dtype.name());
  return fmt::format(R"({{"name":"{}","configuration":{{"mode":{},"{}":{}}}}})", kZfp,
                     static_cast<int>(zfp.mode), zfp.key, *value);
}

std::size_t blosc_typesize(DType dtype) { return dtype == string_ ? 1 : dtype.itemsize(); }

/// Also inside shards. What is malformed is left for the codecs' own checks.
void complete_blosc(Json& codecs, DType dtype) {
  if (!codecs.is_array()) return;
  for (Json& codec : codecs) {
    if (!codec.contains("configuration") || !codec["configuration"].is_object()) continue;
    const bool is_blosc = extension_name(codec) == "blosc";
    Json& config = codec["configuration"];
    if (config.contains("codecs")) complete_blosc(config["codecs"], dtype);
    if (!is_blosc) continue;
    if (find_member(config, "typesize") == nullptr) config["typesize"] = blosc_typesize(dtype);
    const Shuffle shuffle = blosc_shuffle(config, dtype, Shuffle::None);
    config["shuffle"] = kShuffleNames.at(static_cast<std::size_t>(shuffle));
  }
}

std::string compressor_codecs(std::string_view name, DType dtype) {
  std::string_view base = name;
  const std::optional<std::string_view> filter = cut(base, ',');
  const std::optional<std::string_view> level_text = cut(base, ':');
  const auto* found = std::ranges::find(kCompressors, base, &Compressor::name);
  if (found == kCompressors.end()) fail_unknown(name);
  const int level = level_text ? parse_number<int>(*level_text).value_or(-1) : found->usual_level;
  if (level < 0 || level > found->top_level) {
    fail<ValueError>("codec '{}' needs a level from 0 to {}", name, found->top_level);
  }
  if (!found->is_blosc()) {
    if (filter) fail<ValueError>("codec '{}': {} takes no filter", name, base);
    return fmt::format(R"({},{{"name":"{}","configuration":{{"{}":{}{}}}}})",
                       plain_serializer(dtype), found->zarr_name, found->level_key, level,
                       found->zarr_name == "zstd" ? R"(,"checksum":false)" : "");
  }
  const bool delta = filter == "delta";
  const std::string_view shuffle = filter && !delta ? *filter : "shuffle";
  if (std::ranges::count(kShuffleNames, shuffle) == 0) {
    fail<ValueError>(
        "codec '{}' has an unknown filter; the known ones are shuffle, bitshuffle, "
        "noshuffle and delta",
        name);
  }
  return fmt::format(R"({}{},{{"name":"blosc","configuration":{{"cname":"{}","clevel":{},)"
                     R"("shuffle":"{}","typesize":{},"blocksize":0}}}})",
                     delta ? fmt::format(R"({{"name":"{}"}},)", kDelta) : "",
                     plain_serializer(dtype), base, level, shuffle, blosc_typesize(dtype));
}

std::string codecs_for(std::string_view name, DType dtype) {
  if (name == "none") return std::string(plain_serializer(dtype));
  if (name == "pack") return fmt::format(R"({{"name":"{}"}})", kPack);
  for (const ZfpSpelling& zfp : kZfpSpellings) {
    if (name.starts_with(zfp.prefix)) return zfp_codec(zfp, name, dtype);
  }
  return compressor_codecs(name, dtype);
}

std::optional<std::string> serializer_name(const Json& codec) {
  const std::string name = extension_name(codec);
  const Json& config = extension_configuration(codec);
  if (name == kPack) return "pack";
  if (name == kVlenUtf8) return "none";
  if (name == "bytes" && string_member(config, "endian", "little") == "little") return "none";
  for (const ZfpSpelling& zfp : kZfpSpellings) {
    const Json* value = name == kZfp ? find_member(config, zfp.key) : nullptr;
    if (value != nullptr && value->is_number() && value->get<double>() > 0 &&
        integer_member(config, "mode", 2, 5, 4) == static_cast<int>(zfp.mode)) {
      return fmt::format("{}{}", zfp.prefix, value->get<double>());
    }
  }
  return std::nullopt;
}

std::optional<std::string> compressor_name(const Json& codec, bool delta) {
  const Json& config = extension_configuration(codec);
  const auto* found = std::ranges::find_if(kCompressors, [&](const Compressor& compressor) {
    return compressor.zarr_name == extension_name(codec) &&
           (!compressor.is_blosc() || compressor.name == string_member(config, "cname", "lz4"));
  });
  if (found == kCompressors.end()) return std::nullopt;
  const std::string_view key = found->is_blosc() ? "clevel" : found->level_key;
  // LZMA's "extreme" presets have the top bit set.
  if (const Json* given = find_member(config, key); given != nullptr && *given > INT32_MAX)
    return {};
  const int level = integer_member(config, key, INT32_MIN, INT32_MAX, found->usual_level);
  const std::string filter = found->is_blosc() ? string_member(config, "shuffle", "noshuffle") : "";
  if (level < 0 || (delta && filter != "shuffle")) return std::nullopt;
  std::string name(found->name);
  if (level != found->usual_level) name += fmt::format(":{}", level);
  if (delta) name += ",delta";
  if (!filter.empty() && filter != "shuffle") name += "," + filter;
  return name;
}

}  // namespace

bool is_codec_list(std::string_view option) {
  const std::size_t first = option.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && (option[first] == '[' || option[first] == '{');
}

std::string codec_list_for(std::string_view name, DType dtype, bool with_checksum) {
  return fmt::format("[{}{}]", codecs_for(name, dtype),
                     with_checksum ? R"(,{"name":"crc32c"})" : "");
}

std::string completed_codec_list(std::string_view list, DType dtype) {
  Json codecs = parse_json(list);
  complete_blosc(codecs, dtype);
  return dump_json(codecs);
}

std::string codec_name_for(std::string_view list) {
  const Json all = parse_json(list);
  std::span<const Json> codecs(all.get_ref<const Json::array_t&>());
  if (extension_name(codecs.back()) == "crc32c") codecs = codecs.first(codecs.size() - 1);
  const bool delta = codecs.size() == 3 && extension_name(codecs.front()) == kDelta;
  if (delta) codecs = codecs.subspan(1);
  std::optional<std::string> name = serializer_name(codecs.front());
  if (codecs.size() > 1) {
    name = codecs.size() == 2 && name == "none" ? compressor_name(codecs[1], delta) : std::nullopt;
  }
  return name ? *name : dump_json(all);
}

}  // namespace chunkwise::internal
