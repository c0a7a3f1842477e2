// Users' own functions. As everywhere, Python code sees copies of the engine's buffers.

#include "chunkwise/functions.hpp"

#include <cstring>

#include "recipes.hpp"

namespace bindings {

namespace {

using cw::BlockFunction;
using BlockCall =
    Callable<nb::object(cw::Window, cw::DType, std::vector<std::pair<cw::DType, nb::bytearray>>)>;

std::size_t bytes_of(const cw::Block& block) {
  return static_cast<std::size_t>(block.size) * block.dtype.itemsize();
}

/// `function(window, dtype, [(dtype, bytes), ...])` returns the output as a C-ordered buffer.
BlockFunction python_block_function(const BlockCall& function, const nb::object& recipe) {
  auto call = [shared = share<nb::object>(function)](const cw::Block& out,
                                                     std::span<const cw::Block> inputs,
                                                     const cw::Window& window) {
    const WithGil gil;
    nb::list copies;
    for (const cw::Block& input : inputs) {
      copies.append(nb::make_tuple(input.dtype, nb::bytearray(input.data, bytes_of(input))));
    }
    const ExportedBuffer result(call_python(*shared, window, out.dtype, copies),
                                PyBUF_C_CONTIGUOUS);
    if (result.bytes().size() != bytes_of(out)) throw cw::ValueError("the block has another size");
    std::memcpy(out.data, result.bytes().data(), bytes_of(out));
  };
  return with_recipe<BlockFunction>(std::move(call), recipe);
}

/// `address` is of a loop that returns whether it failed. Then `explain`, which also keeps the loop
/// alive, gets the count and the address of the inputs, and raises the error.
cw::Array apply_loop(const std::string& name, const std::vector<cw::DType>& parameters,
                     cw::DType result, std::uintptr_t address,
                     const Callable<void(std::int64_t, std::uintptr_t)>& explain,
                     const nb::object& recipe, const std::vector<cw::Operand>& operands) {
  auto* native =
      reinterpret_cast<std::int32_t (*)(std::int64_t, const void* const*, void*)>(address);
  auto loop = [native, name, shared = share<nb::object>(explain)](
                  std::int64_t count, const void* const* inputs, void* output) {
    if (native(count, inputs, output) == 0) return;
    const WithGil gil;
    call_python(*shared, count, reinterpret_cast<std::uintptr_t>(inputs));
    throw cw::Error(name + " raised an exception, which it did not raise again");
  };
  const auto described = with_recipe<cw::ElementLoop>(std::move(loop), recipe);
  const WithoutGil released;
  return cw::udf(name, {parameters, result}, described)(operands);
}

/// `function` gets a list of arrays, weak numbers and `(dtype, number)` for typed ones.
cw::Library register_function(const std::string& library, const std::string& name,
                              const Callable<cw::Array(std::vector<nb::any>)>& function) {
  auto call = [shared = share<nb::object>(function)](const std::vector<cw::Operand>& operands) {
    const WithGil gil;
    nb::list arguments;
    for (const cw::Operand& operand : operands) {
      if (const cw::Scalar* number = operand.scalar(); number == nullptr) {
        arguments.append(*operand.array());
      } else if (number->is_weak()) {
        arguments.append(*number);
      } else {
        arguments.append(nb::make_tuple(number->dtype(), *number));
      }
    }
    return nb::cast<cw::Array>(call_python(*shared, arguments));
  };
  const WithoutGil released;
  return cw::register_function(library, name, std::move(call));
}

cw::Array generate(const BlockFunction& function, const cw::Shape& shape, cw::DType dtype,
                   const std::optional<cw::Shape>& block_shape) {
  return cw::generate(function, shape, dtype, {.block_shape = block_shape});
}

}  // namespace

void bind_functions(nb::module_& module) {
  const nb::class_<BlockFunction> opaque(module, "BlockFunction");
  nb::class_<cw::Signature>(module, "Signature")
      .def_ro("parameters", &cw::Signature::parameters)
      .def_ro("result", &cw::Signature::result);
  nb::class_<cw::Library>(module, "Library")
      .def("name", &cw::Library::name)
      .def("functions", &cw::Library::functions)
      .def("block_functions", &cw::Library::block_functions)
      .def("signature", &cw::Library::signature)
      .def("call", &cw::Library::call, kWithoutGil)
      .def("block_function", &cw::Library::block_function, kWithoutGil);
  module.def("load_library", cw::load_library, kWithoutGil);
  module.def("register_function", register_function);
  module.def("unregister", cw::unregister, kWithoutGil);
  module.def("libraries", cw::libraries, kWithoutGil);
  module.def("apply_loop", apply_loop);
  module.def("python_block_function", python_block_function);
  nb::class_<cw::MapBlocksOptions>(module, "MapBlocksOptions")
      .def(nb::init<std::optional<cw::DType>, cw::Shape, std::vector<std::string>,
                    std::optional<cw::Shape>>());
  module.def("map_blocks", cw::map_blocks, kWithoutGil);
  module.def("generate", generate, kWithoutGil);
}

}  // namespace bindings
