// The module itself, its errors and its options.

#include <exception>

#include "bindings.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/linalg_errors.hpp"
#include "chunkwise/numerics.hpp"

namespace bindings {

namespace {

template <class... Args>
void raise_as(const char* module, const char* name, const Args&... args) {
  const nb::object error = call_python(nb::getattr(nb::module_::import_(module), name), args...);
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

/// Messages quote paths and stored names, which need not be UTF-8 or safe to print.
nb::object message(const std::exception& error) {
  const nb::object text = nb::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
  return call_python(nb::getattr(nb::module_::import_("chunkwise._base.text"), "printable_lines"),
                     text);
}

/// Gives the exception that is being raised the Python exception that led to `error`, if any did.
void add_cause(const std::exception& error) {
  nb::python_error raised;
  try {
    std::rethrow_if_nested(error);
  } catch (const nb::python_error& cause) {
    PyException_SetCause(raised.value().ptr(), cause.value().inc_ref().ptr());
  } catch (const std::exception& cause) {
    call_python(raised.value().attr("add_note"), message(cause));
  }
  raised.restore();
}

void translate_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const cw::ExpressionError& error) {
    raise_as("chunkwise._base.errors", "ExpressionError", message(error), error.column());
  } catch (const cw::DataError& error) {
    raise_as("chunkwise._base.errors", "DataError", message(error));
  } catch (const cw::StaleError& error) {
    raise_as("chunkwise._base.errors", "StaleError", message(error));
  } catch (const cw::AxisError& error) {
    raise_as("numpy.exceptions", "AxisError", message(error));
  } catch (const cw::LinAlgError& error) {
    raise_as("numpy.linalg", "LinAlgError", message(error));
  } catch (const cw::BudgetError& error) {
    raise_as("chunkwise._base.errors", "BudgetError", message(error));
  } catch (const cw::IoError& error) {
    raise_as("builtins", "OSError", error.code(), message(error));  // Picks the subclass.
    add_cause(error);
  } catch (const cw::ValueError& error) {
    raise_as("builtins", "ValueError", message(error));
  } catch (const cw::TypeError& error) {
    raise_as("builtins", "TypeError", message(error));
  } catch (const cw::IndexError& error) {
    raise_as("builtins", "IndexError", message(error));
  } catch (const cw::KeyError& error) {
    raise_as("builtins", "KeyError", message(error));
  } catch (const cw::OverflowError& error) {
    raise_as("builtins", "OverflowError", message(error));
  } catch (const cw::ZeroDivisionError& error) {
    raise_as("builtins", "ZeroDivisionError", message(error));
  } catch (const cw::Error& error) {
    raise_as("builtins", "RuntimeError", message(error));
  }
}

void run_signal_handlers() {
  const WithGil gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void make_options(
    cw::Config* self, int threads, std::int64_t memory, const std::string& temp_dir,
    const std::optional<Callable<nb::object(int, int, std::int64_t, std::int64_t)>>& progress) {
  cw::Config config{.threads = threads,
                    .memory = memory,
                    .temp_dir = temp_dir,
                    .check_interrupt = run_signal_handlers};
  if (progress) {
    config.progress = [report = share<nb::object>(*progress)](const cw::Progress& now) {
      const WithGil gil;
      call_python(*report, now.pass, now.passes, now.bytes_done, now.bytes_total);
    };
  }
  new (self) cw::Config(std::move(config));
}

void bind_runtime(nb::module_& module) {
  nb::register_exception_translator(translate_error);
  module.def("set_array_class", set_array_class);
  module.def("version", cw::version);
  module.def("parse_bytes", cw::parse_bytes);
  nb::class_<cw::Config>(module, "Options").def("__init__", make_options);
  module.def("configure", [](const cw::Config& options) { cw::set_config(options); }, kWithoutGil);
  module.def("threads", [] { return cw::config().threads; }, kWithoutGil);
  module.def("memory", [] { return cw::config().memory; }, kWithoutGil);
}

}  // namespace

}  // namespace bindings

NB_MODULE(_core, module) {
  // The Array class is kept for the life of the process on purpose.
  nb::set_leak_warnings(false);
  bindings::load_dtypes();
  bindings::bind_gil(module);
  bindings::bind_runtime(module);
  bindings::bind_array(module);
  bindings::bind_storage(module);
  bindings::bind_pyramid(module);
  bindings::bind_bridge(module);
  bindings::bind_bytes(module);
  bindings::bind_memory(module);
  bindings::bind_operations(module);
  bindings::bind_generators(module);
  bindings::bind_functions(module);
  bindings::bind_adapters(module);
  bindings::bind_cluster(module);
  bindings::bind_collective(module);
}
