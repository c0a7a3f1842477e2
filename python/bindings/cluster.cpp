// Expressions as bytes, and ranks that evaluate them together.

#include "chunkwise/cluster.hpp"

#include "chunkwise/serialize.hpp"
#include "recipes.hpp"

namespace bindings {

namespace {

template <class Function>
nb::object recipe_of(const Function& callback) {
  const auto* known = callback.template target<WithRecipe<Function>>();
  if (known == nullptr) throw cw::TypeError("this expression calls C++ code, which has no pickle");
  return *known->recipe;
}

std::pair<std::vector<std::byte>, Recipes> serialize(const std::vector<cw::Array>& arrays) {
  std::vector<cw::Callback> callbacks;
  std::vector<std::byte> bytes;
  {
    const WithoutGil released;
    bytes = cw::serialize(arrays, &callbacks);
  }
  nb::list recipes;
  for (const cw::Callback& callback : callbacks) {
    recipes.append(std::visit([](const auto& function) { return recipe_of(function); }, callback));
  }
  return {std::move(bytes), recipes};
}

/// Each of `carriers` is an array that has one callback.
std::vector<cw::Array> deserialize(const nb::bytes& bytes, const std::vector<cw::Array>& carriers) {
  const std::span data(static_cast<const std::byte*>(bytes.data()), bytes.size());
  const WithoutGil released;
  std::vector<cw::Callback> callbacks;
  for (const cw::Array& carrier : carriers) cw::serialize({carrier}, &callbacks);
  return cw::deserialize(data, callbacks);
}

void make_cluster(cw::Cluster* self, nb::handle transport, bool client, std::optional<int> threads,
                  std::optional<std::int64_t> memory,
                  const std::optional<Callable<void()>>& check_interrupt) {
  cw::ClusterOptions options{.client = client, .threads = threads, .memory = memory};
  if (check_interrupt) {
    options.check_interrupt = [check = share<nb::object>(*check_interrupt)] {
      const WithGil gil;
      call_python(*check);
    };
  }
  new (self) cw::Cluster(to_transport(transport), std::move(options));
}

template <class Saved>
constexpr auto kSave =
    nb::overload_cast<const Saved&, const std::string&, const cw::SaveOptions&>(&cw::Cluster::save);

void fail(cw::Cluster& cluster, const std::string& reason) {
  cluster.fail(std::make_exception_ptr(cw::Error(reason)));
}

}  // namespace

void bind_cluster(nb::module_& module) {
  module.def("serialize", serialize);
  module.def("deserialize", deserialize);
  nb::class_<cw::Cluster>(module, "Cluster")
      .def("__init__", make_cluster)
      .def("save", kSave<cw::Array>, kWithoutGil)
      .def("save_group", kSave<cw::Group>, kWithoutGil)
      .def("save_all", kSave<std::vector<std::pair<std::string, cw::Array>>>, kWithoutGil)
      .def("compute", &cw::Cluster::compute, kWithoutGil)
      .def("fail", fail, kWithoutGil)
      .def("close", &cw::Cluster::close, kWithoutGil);
}

}  // namespace bindings
