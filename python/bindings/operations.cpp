// The catalogue of operations, and expression strings.
#include <algorithm>

#include "bindings.hpp"
#include "chunkwise/catalogue.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/expr.hpp"

namespace bindings {

namespace {

using cw::internal::Argument;
using cw::internal::Operation;
using cw::internal::Parameter;
using Sequence = Argument::Sequence;

// NOLINTBEGIN(misc-no-recursion)

/// Takes None, text, a dtype, an operand, or a list or a dict of those.
Argument to_argument(nb::handle source) {
  if (source.is_none()) return {};
  if (nb::isinstance<nb::str>(source)) return {nb::cast<std::string>(source)};
  if (nb::isinstance<nb::list>(source)) {
    Sequence list{.items = {}, .form = Sequence::Form::List};
    for (const nb::handle item : source) list.items.push_back(to_argument(item));
    return {std::move(list)};
  }
  if (const std::optional<cw::Operand> operand = to_operand(source)) {
    return operand->array() != nullptr ? Argument{*operand->array()} : Argument{*operand->scalar()};
  }
  if (!nb::isinstance<nb::dict>(source)) return {nb::cast<cw::DType>(source)};
  Sequence mapping{.items = {}, .form = Sequence::Form::Mapping};
  for (const auto [key, value] : nb::borrow<nb::dict>(source)) {
    mapping.items.push_back({Sequence{{to_argument(key), to_argument(value)}}});
  }
  return {std::move(mapping)};
}

/// Gives None, an array, a number, a slice without a step, or a sequence of those. A number that
/// has a type becomes NumPy's.
nb::object from_argument(const Argument& result) {
  if (const auto* array = result.as<cw::Array>()) return to_python(*array);
  if (const auto* number = result.as<cw::Scalar>()) {
    return number->is_weak() ? to_python(*number)
                             : to_python(number->dtype()).attr("type")(*number);
  }
  if (const auto* slice = result.as<cw::Slice>()) {
    return nb::slice(nb::cast(slice->start), nb::cast(slice->stop), nb::none());
  }
  const auto* sequence = result.as<Sequence>();
  if (sequence == nullptr) return nb::none();
  nb::list items;
  for (const Argument& item : sequence->items) items.append(from_argument(item));
  if (sequence->form == Sequence::Form::List) return items;
  return nb::tuple(items);
}

// NOLINTEND(misc-no-recursion)

nb::object call(std::string_view name, const nb::args& given) {
  const Operation* operation = cw::internal::find_operation(name);
  if (operation == nullptr ||
      std::ranges::count_if(operation->parameters, &Parameter::reaches_operation) !=
          std::ssize(given)) {
    throw cw::TypeError("the Python functions are not those of this build of the engine");
  }
  std::vector<Argument> arguments;
  arguments.reserve(given.size());
  for (const nb::handle item : given) arguments.push_back(to_argument(item));
  Argument result;
  {
    const WithoutGil released;
    result = operation->call(arguments);
  }
  return from_argument(result);
}

}  // namespace

void bind_operations(nb::module_& module) {
  nb::class_<Parameter>(module, "Parameter")
      .def_ro("name", &Parameter::name)
      .def_ro("type", &Parameter::type)
      .def_ro("takes_none", &Parameter::takes_none)
      .def_ro("is_variadic", &Parameter::is_variadic)
      .def_ro("fallback", &Parameter::fallback);
  nb::class_<Operation>(module, "Operation")
      .def_ro("name", &Operation::name)
      .def_ro("aliases", &Operation::aliases)
      .def_ro("topic", &Operation::topic)
      .def_ro("doc", &Operation::doc)
      .def_ro("parameters", &Operation::parameters)
      .def_ro("result_type", &Operation::result_type);
  module.def("catalogue", cw::internal::catalogue, nb::rv_policy::reference);
  module.def("call", call);
  module.def("expr", cw::expr, kWithoutGil);
}

}  // namespace bindings
