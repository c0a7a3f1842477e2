// Arrays as bytes, and what pickles and copies are made of.

#include "chunkwise/bytes.hpp"

#include "bindings.hpp"

namespace bindings {

namespace {

using std::string;
using OriginFields = std::tuple<std::vector<Path>, string, bool, string, string>;

cw::Array from_bytes(nb::handle data, const cw::Layout& layout) {
  const ExportedBuffer buffer(data, PyBUF_SIMPLE);
  const WithoutGil released;
  return cw::from_bytes(buffer.bytes(), layout);
}

OriginFields fields_of(const cw::Origin& origin) {
  const std::vector<Path> paths(origin.paths.begin(), origin.paths.end());
  const cw::OpenOptions& options = origin.options;
  return {paths, options.mode, options.decode, options.missing, options.concat};
}

std::optional<OriginFields> array_origin(const cw::Array& array) {
  const std::optional<cw::Origin> origin = cw::origin(array);
  return origin ? std::optional(fields_of(*origin)) : std::nullopt;
}

OriginFields group_origin(const cw::Group& group) { return fields_of(cw::origin(group)); }

}  // namespace

void bind_bytes(nb::module_& module) {
  module.def("to_bytes", cw::to_bytes, kWithoutGil);
  module.def("from_bytes", from_bytes);
  module.def("copy", cw::copy, kWithoutGil);
  module.def("array_origin", array_origin, kWithoutGil);
  module.def("group_origin", group_origin, kWithoutGil);
}

}  // namespace bindings
