#pragma once

// Crossing between Python and the engine, also while Python exits under a daemon thread.

#include <nanobind/nanobind.h>

#include <optional>
#include <utility>

#include "chunkwise/scopes.hpp"

namespace bindings {

/// Surrounds a call into the engine, which gets the options of the caller's `with` block.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  std::optional<chunkwise::ConfigScope> options_;
  std::optional<nanobind::gil_scoped_release> released_;
};

/// Surrounds a callback from the engine, on any thread. Throws Error unless `can_use_python`.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

 private:
  std::optional<nanobind::gil_scoped_acquire> acquired_;
};

/// While Python shuts down, only the thread that does that can.
bool can_use_python();

nanobind::object call_with_tuple(nanobind::handle function, const nanobind::tuple& arguments);

/// `function(args...)`. If Python ends this thread during the call, the thread sleeps for ever.
template <class... Args>
nanobind::object call_python(nanobind::handle function, Args&&... args) {
  return call_with_tuple(function, nanobind::make_tuple(std::forward<Args>(args)...));
}

void bind_gil(nanobind::module_& module);

}  // namespace bindings
