// What the adapter for xarray needs beyond the methods of an array.

#include "chunkwise/adapters.hpp"

#include "recipes.hpp"

namespace bindings {

namespace {

/// The paths of the stored operands, and the recipes of the Python objects that are called.
std::pair<std::vector<Path>, Recipes> reads_of(const cw::Array& array) {
  cw::Reads reads;
  {
    const WithoutGil released;
    reads = cw::reads_of(array);
  }
  nb::list recipes;
  const auto add_recipes = [&recipes]<class Function>(const std::vector<Function>& callbacks) {
    for (const Function& callback : callbacks) {
      const auto* known = callback.template target<WithRecipe<Function>>();
      if (known != nullptr) recipes.append(*known->recipe);
    }
  };
  add_recipes(reads.foreign);
  add_recipes(reads.functions);
  return {std::vector<Path>(reads.paths.begin(), reads.paths.end()), recipes};
}

/// The same array, as an instance of a subclass of Array.
nb::any retyped(const cw::Array& array, const nb::type_object& subclass) {
  return nb::borrow<nb::any>(instance_of(subclass, array));
}

cw::Array map_pieces(const cw::BlockFunction& function,
                     const std::vector<std::pair<cw::Array, cw::Shape>>& given,
                     const cw::Shape& shape, const cw::Shape& piece, cw::DType dtype) {
  std::vector<cw::Pieces> operands;
  operands.reserve(given.size());
  for (const auto& [array, extents] : given) operands.push_back({array, extents});
  return cw::map_pieces(function, operands, shape, piece, dtype);
}

}  // namespace

void bind_adapters(nb::module_& module) {
  module.def("reads_of", reads_of);
  module.def("set_aside", cw::set_aside, kWithoutGil);
  module.def("updated", cw::updated, kWithoutGil);
  module.def("checked_for_packing", cw::checked_for_packing, kWithoutGil);
  module.def("format_of_save", cw::format_of_save, kWithoutGil);
  module.def("codec_is_lossy", cw::codec_is_lossy);
  module.def("codec_is_memory_only", cw::codec_is_memory_only);
  module.def("natural_chunk_shape", cw::natural_chunk_shape, kWithoutGil);
  module.def("fill_netcdf", cw::fill_netcdf, kWithoutGil);
  module.def("open_each", cw::open_each, kWithoutGil);
  module.def("storage_of", cw::storage_of, kWithoutGil);
  module.def("map_pieces", map_pieces, kWithoutGil);
  module.def("show_instead", cw::show_instead, kWithoutGil);
  module.def("graph_state", cw::graph_state, kWithoutGil);
  module.def("retyped", retyped);
  module.def("cf_decoded", cw::cf_decoded, kWithoutGil);
  module.def("lazy_copy", cw::lazy_copy, kWithoutGil);
  module.def("attr_dtypes", cw::attr_dtypes, kWithoutGil);
}

}  // namespace bindings
