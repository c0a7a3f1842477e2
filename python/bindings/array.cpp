// Array's members. The Python class that users see inherits the properties that need no conversion,
// and makes its methods of the functions.

#include "bindings.hpp"

namespace bindings {

void bind_array(nb::module_& module) {
  using cw::Array;
  nb::class_<Array>(module, "Handle")
      .def_prop_ro("shape", &Array::shape, kWithoutGil)
      .def_prop_ro("dtype", &Array::dtype, kWithoutGil)
      .def_prop_ro("ndim", &Array::ndim, kWithoutGil)
      .def_prop_ro("size", &Array::size, kWithoutGil)
      .def_prop_ro("nbytes_stored", &Array::nbytes_stored, kWithoutGil,
                   "The size of the compressed blocks. None for views and expressions.")
      .def_prop_ro("chunk_shape", &Array::chunk_shape, kWithoutGil,
                   "The unit of storage. None for views and expressions.")
      .def_prop_ro("block_shape", &Array::block_shape, kWithoutGil,
                   "The unit of compression and of computing. None for views and expressions.")
      .def_prop_ro("codec", &Array::codec, kWithoutGil,
                   "How the blocks are compressed. None for views and expressions.");

  module.def("fill_value", &Array::fill_value, kWithoutGil);
  module.def("dims", &Array::dims, kWithoutGil);
  module.def("attrs", &Array::attrs, kWithoutGil);
  module.def("set_dims", &Array::set_dims, kWithoutGil);
  module.def("set_attrs", &Array::set_attrs, kWithoutGil);

  module.def("select", [](const Array& a, const cw::Key& key) { return a[key]; }, kWithoutGil);
  module.def("oindex", &Array::oindex, kWithoutGil);
  module.def("astype", &Array::astype, kWithoutGil);
  module.def("item", [](const Array& a) { return a.item(); }, kWithoutGil);
  module.def("compute", cw::compute, kWithoutGil);
  module.def("explain", &Array::explain, kWithoutGil);

  module.def("assign", &Array::assign, kWithoutGil);
  module.def("assign_oindex", &Array::assign_oindex, kWithoutGil);
  module.def(
      "update",
      [](Array& a, const std::string& function, const cw::Operand& value) {
        a.update(function, value);
      },
      kWithoutGil);
  module.def("resize", &Array::resize, kWithoutGil);
  module.def("append", &Array::append, kWithoutGil);
  module.def("insert", &Array::insert, kWithoutGil);
  module.def("erase", &Array::erase, kWithoutGil);
}

}  // namespace bindings
