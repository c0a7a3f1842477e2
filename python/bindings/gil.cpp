// Once Python shuts down, it ends any other thread that wants the GIL with pthread_exit. That
// unwinds the stack, which aborts the process at the first `noexcept` or `catch (...)`. So such a
// thread is parked before it gets that far, as Python itself does from 3.14 on.

#include "gil.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <thread>

#include "chunkwise/error.hpp"

namespace cw = chunkwise;
namespace nb = nanobind;

namespace bindings {

namespace {

using namespace std::chrono_literals;

/// The method `get` of the context variable that `chunkwise._base.config` sets within a `with`
/// block, to a function that returns the block's options. The stable ABI has no `PyContextVar_Get`.
nb::handle get_own_options;

// Of all threads, and of this one.
std::atomic<int> calls = 0;
std::atomic<int> callbacks = 0;
thread_local int own_calls = 0;
thread_local int own_callbacks = 0;

thread_local bool shuts_python_down = false;
std::terminate_handler earlier_terminate = nullptr;

bool is_cut_off() { return Py_IsInitialized() == 0 && !shuts_python_down; }

[[noreturn]] void park() {
  for (;;) pause();
}

/// Python's exit handlers run on the thread that then shuts it down.
void before_shutdown() {
  shuts_python_down = true;
  earlier_terminate = std::set_terminate([] {
    if (is_cut_off()) park();
    if (earlier_terminate != nullptr) earlier_terminate();
    std::abort();
  });
}

/// Static objects are destroyed next, so evaluations must end, which also removes what they have
/// staged. One with a thread inside Python never ends, and its other workers only need time to
/// stop.
void after_shutdown() {
  if (calls == 0) return;
  cw::internal::stop_evaluations();
  for (auto waited = 0ms; calls > 0 && waited < (callbacks > 0 ? 500ms : 10s); waited += 2ms) {
    std::this_thread::sleep_for(2ms);
  }
}

void forget_other_threads() {
  calls = own_calls;
  callbacks = own_callbacks;
}

}  // namespace

WithoutGil::WithoutGil() {
  if (const nb::object block = get_own_options(nb::none()); !block.is_none()) {
    const nb::object options = call_python(block);
    options_.emplace(nb::cast<const cw::Config&>(options));
  }
  ++calls;
  ++own_calls;
  released_.emplace();
}

WithoutGil::~WithoutGil() {
  --calls;
  --own_calls;
}

WithGil::WithGil() {
  if (can_use_python()) {
    ++callbacks;
    ++own_callbacks;
    if (acquired_.emplace().is_valid()) return;
    --callbacks;
    --own_callbacks;
  }
  throw cw::Error("Python is shutting down");
}

WithGil::~WithGil() {
  if (is_cut_off()) park();
  acquired_.reset();
  --callbacks;
  --own_callbacks;
}

bool can_use_python() { return nb::is_alive() && !is_cut_off(); }

nb::object call_with_tuple(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  try {
    result = PyObject_CallObject(function.ptr(), arguments.ptr());
  } catch (const abi::__forced_unwind&) {
    park();
  }
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

void bind_gil(nb::module_& module) {
  const nb::object own_options =
      nb::module_::import_("contextvars").attr("ContextVar")("chunkwise.config");
  module.attr("own_options") = own_options;
  get_own_options = nb::getattr(own_options, "get").release();
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(before_shutdown));
  Py_AtExit(after_shutdown);
  pthread_atfork(nullptr, nullptr, forget_other_threads);
}

}  // namespace bindings
