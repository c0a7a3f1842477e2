#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "casters.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/transport.hpp"
#include "gil.hpp"

namespace bindings {

/// Goes on every call into the engine, however short. The engine may hold a lock while it calls
/// back into Python, so a thread that waited for that lock with the GIL would deadlock.
inline constexpr nb::call_guard<WithoutGil> kWithoutGil{};

/// A Python function, with the signature that the generated stub gives it.
template <class Signature>
using Callable = nb::typed<nb::callable, Signature>;

/// A Python object that any thread may copy or drop. Using it needs the GIL.
using SharedObject = std::shared_ptr<nb::object>;

/// Shares a new `T` whose destructor needs the GIL.
template <class T, class... Args>
std::shared_ptr<T> share(Args&&... args) {
  return {new T(std::forward<Args>(args)...), [](T* object) {
            // Once the interpreter is gone, leaking is all that is safe.
            if (!can_use_python()) return;
            const WithGil gil;
            delete object;
          }};
}

/// The memory that an object exports through the buffer protocol. Made and destroyed with the GIL.
class ExportedBuffer {
 public:
  ExportedBuffer(nb::handle exporter, int flags) {
    if (PyObject_GetBuffer(exporter.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  ExportedBuffer(const ExportedBuffer&) = delete;
  ExportedBuffer& operator=(const ExportedBuffer&) = delete;
  ~ExportedBuffer() { PyBuffer_Release(&view_); }

  [[nodiscard]] const Py_buffer& view() const { return view_; }
  /// For a contiguous buffer.
  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

/// The strided memory of `exporter`, which the result keeps alive. Needs the GIL.
cw::Buffer share_buffer(nb::handle exporter, cw::DType dtype);

/// The transport over an object with the methods of `chunkwise._ranks.transport.MpiTransport`; null
/// for None. To be called with the GIL, and used without it.
cw::TransportPtr to_transport(nb::handle adapter);

void bind_storage(nb::module_& module);
void bind_pyramid(nb::module_& module);
void bind_bridge(nb::module_& module);
void bind_bytes(nb::module_& module);
void bind_array(nb::module_& module);
void bind_adapters(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_generators(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_cluster(nb::module_& module);
void bind_collective(nb::module_& module);

}  // namespace bindings
