// What the adapter for xarray needs beyond the methods of an array.

#include "chunkwise/adapters.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

#include <deque>

#include "adapters.hpp"
#include "chunkwise/error.hpp"
#include "recipes.hpp"

namespace bindings {

namespace {

KeptStrings read_all_into(const std::vector<std::pair<cw::Array, nb::object>>& pairs) {
  std::deque<ExportedBuffer> buffers;
  for (const auto& [array, out] : pairs) {
    buffers.emplace_back(out, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE);
  }
  const WithoutGil released;
  const cw::StringScope strings;
  KeptStrings kept{strings.owner()};
  std::vector<std::pair<cw::Array, void*>> destinations;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    // An independent value, which no other thread can resize between the check and the read.
    const cw::Array values = pairs[i].first.astype(pairs[i].first.dtype());
    if (std::cmp_not_equal(buffers[i].bytes().size(), values.nbytes())) {
      throw cw::ValueError("the buffer's size does not match the shape and dtype of the values");
    }
    kept.arrays.push_back(values);
    destinations.emplace_back(values, buffers[i].bytes().data());
  }
  cw::read_into(destinations);
  return kept;
}

void for_each_box(const std::vector<std::tuple<cw::Array, cw::Shape, nb::callable>>& given) {
  const WithoutGil released;
  std::vector<cw::BoxStream> streams;
  for (const auto& stream : given) {
    const auto visit = [&stream, itemsize = std::get<0>(stream).dtype().itemsize()](
                           const cw::Window& window, const void* values) {
      std::size_t bytes = itemsize;
      for (const std::int64_t extent : window.shape) bytes *= static_cast<std::size_t>(extent);
      const WithGil gil;
      call_python(std::get<2>(stream), to_tuple(window), nb::bytearray(values, bytes));
    };
    streams.push_back({std::get<0>(stream), std::get<1>(stream), visit});
  }
  cw::for_each_box(streams);
}

/// The paths of the stored operands, and the recipes of the Python objects that are called.
nb::tuple reads_of(const cw::Array& array) {
  cw::Reads reads;
  {
    const WithoutGil released;
    reads = cw::reads_of(array);
  }
  nb::list paths;
  for (const std::string& path : reads.paths) paths.append(nb::bytes(path.data(), path.size()));
  nb::list recipes;
  const auto add_recipes = [&recipes]<class Function>(const std::vector<Function>& callbacks) {
    for (const Function& callback : callbacks) {
      const auto* known = callback.template target<WithRecipe<Function>>();
      if (known != nullptr) recipes.append(*known->recipe);
    }
  };
  add_recipes(reads.foreign);
  add_recipes(reads.functions);
  return nb::make_tuple(paths, recipes);
}

}  // namespace

void bind_adapters(nb::module_& module) {
  module.def("read_all_into", read_all_into);
  module.def("for_each_box", for_each_box);
  module.def("reads_of", reads_of);
  module.def("set_aside", cw::set_aside, kWithoutGil);
  module.def("updated", cw::updated, kWithoutGil);
  module.def("checked_for_packing", cw::checked_for_packing, kWithoutGil);
  module.def(
      "format_of_save",
      [](const Path& path, const std::string& format) {
        return cw::format_of_save(path.bytes, format);
      },
      kWithoutGil);
  module.def("codec_is_lossy", cw::codec_is_lossy);
  module.def("codec_is_memory_only", cw::codec_is_memory_only);
  module.def("natural_chunk_shape", cw::natural_chunk_shape, kWithoutGil);
  module.def("assign_unsynced", cw::assign_unsynced, kWithoutGil);
  module.def("cf_decoded", cw::cf_decoded, kWithoutGil);
  module.def("lazy_copy", cw::lazy_copy, kWithoutGil);
  module.def("attr_dtypes", [](const cw::Array& x) { return cw::attr_dtypes(x); }, kWithoutGil);
  module.def("attr_dtypes", [](const cw::Group& x) { return cw::attr_dtypes(x); }, kWithoutGil);
}

}  // namespace bindings
