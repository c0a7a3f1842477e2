#pragma once

#include "bindings.hpp"

namespace bindings {

void bind_adapters(nb::module_& module);

}  // namespace bindings
