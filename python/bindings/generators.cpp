// The generators that the catalogue cannot hold, since they call back or have state.

#include "bindings.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/random.hpp"

namespace bindings {

namespace {

cw::Array fromfunction(const Callable<cw::Array(std::vector<cw::Array>)>& function,
                       const cw::Shape& shape, cw::DType dtype) {
  const WithoutGil released;
  const auto call = [&](const std::vector<cw::Array>& indices) {
    const WithGil gil;
    return nb::cast<cw::Array>(call_python(function, indices));
  };
  return cw::fromfunction(call, shape, dtype);
}

}  // namespace

void bind_generators(nb::module_& module) {
  using namespace nb::literals;
  using cw::random::DrawOptions;
  using cw::random::Generator;
  module.def("fromfunction", fromfunction);
  nb::class_<DrawOptions>(module, "DrawOptions")
      .def(nb::init<std::optional<cw::Shape>, std::optional<cw::DType>>());
  // From each of these that has a docstring, write_operations.py writes the method that users call.
  const auto options = "options"_a = DrawOptions{};
  nb::class_<Generator>(module, "Generator")
      .def("integers", &Generator::integers, kWithoutGil)
      .def("random", &Generator::random, kWithoutGil, options, "Draw uniformly from [0, 1).")
      .def("uniform", &Generator::uniform, kWithoutGil, "low"_a = 0.0, "high"_a = 1.0, options,
           "Draw uniformly from [low, high).")
      .def("standard_normal", &Generator::standard_normal, kWithoutGil, options,
           "Draw from the normal distribution with mean 0 and deviation 1.")
      .def("normal", &Generator::normal, kWithoutGil, "loc"_a = 0.0, "scale"_a = 1.0, options,
           "Draw from the normal distribution with mean `loc` and deviation `scale`.")
      .def("lognormal", &Generator::lognormal, kWithoutGil, "mean"_a = 0.0, "sigma"_a = 1.0,
           options, "Draw values whose logarithm is normal with that mean and deviation.")
      .def("exponential", &Generator::exponential, kWithoutGil, "scale"_a = 1.0, options,
           "Draw from the exponential distribution with mean `scale`.")
      .def("gamma", &Generator::gamma, kWithoutGil, "shape"_a, "scale"_a = 1.0, options,
           "Draw from the gamma distribution.")
      .def("beta", &Generator::beta, kWithoutGil, "a"_a, "b"_a, options,
           "Draw from the beta distribution.")
      .def("bernoulli", &Generator::bernoulli, kWithoutGil, "p"_a = 0.5, options,
           "Draw outcomes that succeed with probability `p`.")
      .def("binomial", &Generator::binomial, kWithoutGil, "n"_a, "p"_a, options,
           "Draw the number of successes in `n` trials of probability `p`.")
      .def("poisson", &Generator::poisson, kWithoutGil, "lam"_a = 1.0, options,
           "Draw from the Poisson distribution with mean `lam`.");
  module.def("default_rng", cw::random::default_rng);
}

}  // namespace bindings
