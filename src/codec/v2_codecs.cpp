#include "codec/v2_codecs.hpp"

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "codec/catalogue.hpp"
#include "codec/coders/blosc.hpp"
#include "codec/coders/strings.hpp"
#include "codec/type_string.hpp"

namespace chunkwise::internal {

namespace {

Json codec_object(std::string_view name, Json config) {
  return {{"name", name}, {"configuration", std::move(config)}};
}

Json reversed_axes(int rank) {
  Json order = Json::array();
  for (int axis = rank; axis-- > 0;) order.push_back(axis);
  return order;
}

Json v3_codec(Json config, DType dtype) {
  if (!config.is_object()) fail<DataError>("expected a codec, found {}", excerpt(config));
  const std::string id = string_member(config, "id");
  config.erase("id");
  // netCDF writes numbers as strings.
  for (Json& value : config) {
    const std::string text = value.is_string() ? value.get<std::string>() : "";
    if (const std::optional<int> number = parse_number<int>(text)) value = *number;
  }
  if (id == "blosc")
    config["shuffle"] =
        kShuffleNames.at(static_cast<std::size_t>(blosc_shuffle(config, dtype, Shuffle::Byte)));
  const bool is_in_v3 = id == "blosc" || id == "zstd" || id == "gzip" || id == kVlenUtf8;
  return codec_object(is_in_v3 ? id : std::string(kNumcodecsPrefix) + id, std::move(config));
}

Json v2_codec(std::string name, const Json& config, DType dtype) {
  if (name.starts_with(kNumcodecsPrefix)) name.erase(0, kNumcodecsPrefix.size());
  Json codec = {{"id", name}};
  codec.update(config);
  if (name == "blosc") {
    // TensorStore wants each of these and no other.
    return {{"id", name},
            {"cname", config.value("cname", "lz4")},
            {"clevel", config.value("clevel", 5)},
            {"shuffle", static_cast<int>(blosc_shuffle(config, dtype, Shuffle::None))},
            {"blocksize", config.value("blocksize", 0)}};
  }
  if (name == "zstd" && codec.value("checksum", Json()) != true) codec.erase("checksum");
  return codec;
}

}  // namespace

StoredType v2_type(const Json& array) {
  if (required_member(array, "dtype") != type_string({string_})) return type_member(array, "dtype");
  const Json* filters = find_member(array, "filters");
  const bool has_codec = filters != nullptr && filters->is_array() && !filters->empty();
  const std::string id = has_codec ? string_member(filters->front(), "id") : "none";
  if (id != kVlenUtf8) {
    fail<DataError>("unsupported dtype '|O' with the codec '{}'; objects must be strings in '{}'",
                    id, kVlenUtf8);
  }
  return {string_};
}

std::string codecs_of_v2_fields(const Json& array, int rank) {
  const StoredType type = v2_type(array);
  Json codecs = Json::array();
  const std::string order = string_member(array, "order");
  if (order != "C" && order != "F") fail<DataError>(R"('order' is "{}", not "C" or "F")", order);
  if (order == "F" && rank > 1) {
    codecs.push_back(codec_object("transpose", {{"order", reversed_axes(rank)}}));
  }
  if (type.dtype != string_) {
    codecs.push_back(codec_object("bytes", {{"endian", type.big_endian ? "big" : "little"}}));
  }
  if (const Json* filters = find_member(array, "filters")) {
    if (!filters->is_array())
      fail<DataError>("'filters' must be a list, not {}", excerpt(*filters));
    for (const Json& filter : *filters) codecs.push_back(v3_codec(filter, type.dtype));
  }
  if (const Json* compressor = find_member(array, "compressor")) {
    Json codec = v3_codec(*compressor, type.dtype);
    // ZFP takes values, not bytes.
    if (codec["name"] == "numcodecs.zfpy" && codecs.size() == 1 && !type.big_endian) codecs.clear();
    codecs.push_back(std::move(codec));
  }
  return dump_json(codecs);
}

void set_v2_fields(Json& array, const Json& codecs, DType dtype) {
  StoredType type{dtype};
  Json steps = Json::array();
  array["order"] = "C";
  for (const Json& codec : codecs) {
    const std::string name = extension_name(codec);
    const Json& config = extension_configuration(codec);
    if (name == "bytes") {
      type.big_endian = string_member(config, "endian", "little") == "big";
    } else if (name == "transpose" && array["order"] == "C" &&
               config["order"] == reversed_axes(static_cast<int>(config["order"].size()))) {
      array["order"] = "F";
    } else if (name == "transpose" || name == kSharding || name == kScaleOffset ||
               name == kCastValue || name.starts_with("chunkwise.") ||
               (name == "numcodecs.zfpy" && codecs.size() > 1)) {
      fail<ValueError>("Zarr v2 cannot store the codec '{}' here; use another, or format=\"zarr3\"",
                       name);
    } else {
      steps.push_back(v2_codec(name, config, dtype));
    }
  }
  array["dtype"] = type_string(type);
  const bool compresses = !steps.empty() && steps.back()["id"] != kVlenUtf8;
  array["compressor"] = compresses ? steps.back() : Json();
  if (compresses) steps.erase(steps.size() - 1);
  array["filters"] = steps.empty() ? Json() : steps;
}

}  // namespace chunkwise::internal
