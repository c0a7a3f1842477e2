// Array's members, as free functions: the Python class that users see adds the methods.

#include "bindings.hpp"

namespace bindings {

void bind_array(nb::module_& module) {
  using cw::Array;
  const nb::class_<Array> handle(module, "Handle");

  module.def("shape", &Array::shape, kWithoutGil);
  module.def("dtype", &Array::dtype, kWithoutGil);
  module.def("ndim", &Array::ndim, kWithoutGil);
  module.def("size", &Array::size, kWithoutGil);
  module.def("nbytes_stored", &Array::nbytes_stored, kWithoutGil);
  module.def("chunk_shape", &Array::chunk_shape, kWithoutGil);
  module.def("block_shape", &Array::block_shape, kWithoutGil);
  module.def("codec", &Array::codec, kWithoutGil);
  module.def("fill_value", &Array::fill_value, kWithoutGil);
  module.def("dims", &Array::dims, kWithoutGil);
  module.def("attrs", &Array::attrs, kWithoutGil);
  module.def("set_dims", &Array::set_dims, kWithoutGil);
  module.def("set_attrs", &Array::set_attrs, kWithoutGil);

  module.def("select", &Array::operator[], kWithoutGil);
  module.def("oindex", &Array::oindex, kWithoutGil);
  module.def("astype", &Array::astype, kWithoutGil);
  module.def("item", [](const Array& a) { return a.item(); }, kWithoutGil);
  module.def("compute", &Array::compute, kWithoutGil);
  module.def("compute_all", cw::compute, kWithoutGil);
  module.def("explain", &Array::explain, kWithoutGil);

  module.def("assign", &Array::assign, kWithoutGil);
  module.def("assign_oindex", &Array::assign_oindex, kWithoutGil);
  module.def("update", &Array::update, kWithoutGil);
  module.def("resize", &Array::resize, kWithoutGil);
  module.def("append", &Array::append, kWithoutGil);
  module.def("insert", &Array::insert, kWithoutGil);
  module.def("erase", &Array::erase, kWithoutGil);
}

}  // namespace bindings
