#pragma once

#include <utility>

#include "bindings.hpp"

namespace bindings {

using Recipes = nb::typed<nb::list, nb::any>;

/// A callback, with the Python object from which `chunkwise._user.recipes` can make it again.
template <class Function>
struct WithRecipe {
  Function call;
  SharedObject recipe;

  template <class... Args>
  void operator()(Args&&... args) const {
    call(std::forward<Args>(args)...);
  }
};

template <class Function>
Function with_recipe(Function call, const nb::object& recipe) {
  return WithRecipe<Function>{std::move(call), share<nb::object>(recipe)};
}

}  // namespace bindings
