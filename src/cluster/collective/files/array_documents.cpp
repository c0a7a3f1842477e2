#include "cluster/collective/files/array_documents.hpp"

#include <utility>

#include "base/fail.hpp"
#include "cluster/collective/exchange/conversion.hpp"
#include "codec/traits.hpp"
#include "format/attributes.hpp"
#include "format/zarr/array.hpp"
#include "format/zarr/metadata/consolidated.hpp"
#include "format/zarr/metadata/documents.hpp"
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

ArraySpec spec_for(const HeldArray& held, const mpi::ArrayOptions& options, int servers,
                   const std::string& name) {
  const DType dtype = options.dtype.value_or(held.dtype);
  const std::string attrs = attrs_for_dtype(options.attrs.value_or("{}"), dtype);
  if (!Packing::of(held.dtype, dtype, attrs)) check_storable(held.dtype, dtype, name);
  const ArrayGeometry geometry = aligned_geometry(*held.part, dtype, options.layout, servers);
  return {geometry,
          choose_codec(geometry, options.layout, Place::Storage, {}),
          options.dims.value_or(Dims()),
          {attrs}};
}

bool packs(DType held, const mpi::ArrayOptions& options) {
  return Packing::applies(held, options.dtype.value_or(held), options.attrs.value_or("{}"));
}

mpi::ArrayOptions lossless(mpi::ArrayOptions options, DType held) {
  if (const auto packing =
          Packing::of(held, options.dtype.value_or(held), options.attrs.value_or("{}"))) {
    options.attrs = packing->unpacked_attrs;
  }
  options.dtype.reset();
  options.layout.keep_bits.reset();
  if (codec_traits(options.layout.codec).is_lossy) options.layout.codec.clear();
  return options;
}

Json with_step_axis(Json array, const std::string& name) {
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
  return array;
}

std::string group_text(const std::string& attrs, const ArrayDocuments& members) {
  Json group = group_document(attrs, Dialect::Zarr3);
  if (!members.empty()) set_consolidated(group, members);
  return main_file_text(group);
}

WrittenArray written_array(HeldArray held, const Json& document, std::optional<int> keep_bits,
                           const std::string& path, std::string key) {
  const Location location{make_directory_store("/"), path.substr(1)};
  auto chunks = std::make_shared<Chunks>(chunks_for(location, document, keep_bits));
  auto packing = Packing::of(held.dtype, chunks->geometry().dtype, chunks->metadata().attrs.json);
  return {std::move(held), std::move(key), std::move(chunks), std::move(packing)};
}

}  // namespace chunkwise::internal::inline collective
