// Pyramids of images.

#include "chunkwise/pyramid.hpp"

#include <nanobind/stl/map.h>

#include "bindings.hpp"

namespace bindings {

void bind_pyramid(nb::module_& module) {
  nb::class_<cw::PyramidOptions>(module, "PyramidOptions")
      .def(nb::init<std::optional<int>, cw::PerAxis<double>, cw::PerAxis<std::string>, bool,
                    std::string>());
  module.def("save_pyramid", cw::save_pyramid, kWithoutGil);
}

}  // namespace bindings
