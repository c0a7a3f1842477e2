// The generators that the catalogue cannot hold, since they call back or have state.

#include "bindings.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/random.hpp"

namespace bindings {

namespace {

cw::Array fromfunction(const nb::callable& function, const cw::Shape& shape, cw::DType dtype) {
  const WithoutGil released;
  const auto call = [&](const std::vector<cw::Array>& indices) {
    const WithGil gil;
    return nb::cast<cw::Array>(call_python(function, indices));
  };
  return cw::fromfunction(call, shape, dtype);
}

void bind_random(nb::module_& module) {
  using cw::random::DrawOptions;
  using cw::random::Generator;
  nb::class_<DrawOptions>(module, "DrawOptions")
      .def("__init__", [](DrawOptions* self, const std::optional<cw::Shape>& size,
                          std::optional<cw::DType> dtype) { new (self) DrawOptions{size, dtype}; });
  nb::class_<Generator>(module, "Generator")
      .def("random", &Generator::random, kWithoutGil)
      .def("uniform", &Generator::uniform, kWithoutGil)
      .def("integers", &Generator::integers, kWithoutGil)
      .def("standard_normal", &Generator::standard_normal, kWithoutGil)
      .def("normal", &Generator::normal, kWithoutGil)
      .def("lognormal", &Generator::lognormal, kWithoutGil)
      .def("exponential", &Generator::exponential, kWithoutGil)
      .def("gamma", &Generator::gamma, kWithoutGil)
      .def("beta", &Generator::beta, kWithoutGil)
      .def("bernoulli", &Generator::bernoulli, kWithoutGil)
      .def("binomial", &Generator::binomial, kWithoutGil)
      .def("poisson", &Generator::poisson, kWithoutGil);
  module.def("default_rng", cw::random::default_rng);
}

}  // namespace

void bind_generators(nb::module_& module) {
  module.def("fromfunction", fromfunction);
  bind_random(module);
}

}  // namespace bindings
