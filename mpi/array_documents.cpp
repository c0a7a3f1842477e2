#include "array_documents.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "base/packing.hpp"
#include "codec/traits.hpp"
#include "conversion.hpp"
#include "format/attributes.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/documents.hpp"
#include "store/directory_store.hpp"

namespace chunkwise::internal::inline collective {

namespace {

void put_in_front(Json& list, const Json& value) { list.insert(list.begin(), value); }

void add_first_axis(Json& codecs) {  // NOLINT(misc-no-recursion)
  for (Json& codec : codecs) {
    const std::string name = extension_name(codec);
    if (name == "transpose") {
      Json& order = codec.at("configuration").at("order");
      if (!order.is_array()) fail<ValueError>("bad codec: a transpose must list its axes");
      for (Json& axis : order) axis = axis.get<int>() + 1;
      put_in_front(order, 0);
    } else if (name == "sharding_indexed") {
      Json& configuration = codec.at("configuration");
      put_in_front(configuration.at("chunk_shape"), 1);
      add_first_axis(configuration.at("codecs"));
      add_first_axis(configuration.at("index_codecs"));
    }
  }
}

}  // namespace

std::string encode_documents(const ArrayDocuments& documents) {
  Packer writer;
  for (const auto& [name, text] : documents) writer.put(name, text);
  return writer.text();
}

ArrayDocuments decode_documents(std::string_view bytes) {
  ArrayDocuments documents;
  for (Unpacker reader(bytes); !reader.at_end();) {
    const auto name = reader.take<std::string>();
    documents[name] = reader.take<std::string_view>();
  }
  return documents;
}

std::string document_for(const HeldArray& held, const mpi::ArrayOptions& options, int servers,
                         const std::string& name) {
  const DType dtype = options.dtype.value_or(held.dtype);
  check_storable(held.dtype, dtype, name);
  const ArrayGeometry geometry = aligned_geometry(*held.part, dtype, options.layout, servers);
  const ArraySpec spec{geometry, choose_codec(geometry, options.layout, Place::Storage, {}),
                       options.dims.value_or(Dims()),
                       attrs_for_dtype(options.attrs.value_or("{}"), dtype)};
  return dump_json(array_document(spec, Dialect::Zarr3, false), JsonStyle::Stored);
}

mpi::ArrayOptions lossless(mpi::ArrayOptions options) {
  options.dtype.reset();
  options.layout.keep_bits.reset();
  if (codec_traits(options.layout.codec).is_lossy) options.layout.codec.clear();
  return options;
}

std::string with_step_axis(const std::string& document, const std::string& name) {
  Json array = parse_json(document);
  const std::size_t rank = array.at("shape").size();
  if (std::cmp_greater_equal(rank, kMaxRank)) {
    fail<ValueError>("'{}' has {} axes, which leaves none for the steps", name, rank);
  }
  // xarray opens only arrays whose axes all have names.
  Json dims = array.value("dimension_names", Json(Json::array_t(rank)));
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (dims[axis].is_null()) dims[axis] = fmt::format("{}_{}", name, axis);
  }
  put_in_front(dims, "step");
  array["dimension_names"] = std::move(dims);
  put_in_front(array.at("shape"), 0);
  put_in_front(array.at("chunk_grid").at("configuration").at("chunk_shape"), 1);
  add_first_axis(array.at("codecs"));
  array.at("attributes").emplace("coordinates", "time");
  return dump_json(array, JsonStyle::Stored);
}

std::string with_length(const std::string& document, std::int64_t length) {
  Json array = parse_json(document);
  array.at("shape").at(0) = length;
  return dump_json(array, JsonStyle::Stored);
}

std::string with_attrs_of(const std::string& document, const std::string& other) {
  Json array = parse_json(document);
  array["attributes"] = parse_json(other).value("attributes", Json::object());
  return dump_json(array, JsonStyle::Stored);
}

std::string group_text(const std::string& attrs, const ArrayDocuments& members) {
  Json group = group_document(attrs, Dialect::Zarr3);
  if (!members.empty()) {
    Json& consolidated =
        group[kConsolidatedField] = {{"kind", "inline"}, {"must_understand", false}};
    // zarr-python needs each member after those of less depth.
    std::multimap<std::ptrdiff_t, std::string> by_depth;
    for (const auto& [name, text] : members) by_depth.emplace(std::ranges::count(name, '/'), name);
    for (const auto& [depth, name] : by_depth) {
      consolidated["metadata"][name] = parse_json(members.at(name));
    }
  }
  return dump_json(group, JsonStyle::Stored);
}

WrittenArray written_array(HeldArray held, const std::string& document,
                           std::optional<int> keep_bits, const std::string& path, std::string key) {
  const Location location{make_directory_store("/"), path.substr(1)};
  return {std::move(held), std::move(key),
          std::make_shared<Chunks>(chunks_for(location, parse_json(document), keep_bits))};
}

}  // namespace chunkwise::internal::inline collective
