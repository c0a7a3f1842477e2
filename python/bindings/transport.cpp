// A transport whose messages Python carries, so that the module links no MPI.

#include "bindings.hpp"

namespace bindings {

namespace {

class PythonRequest final : public cw::Transport::Request {
 public:
  explicit PythonRequest(nb::object test) : test_(share<nb::object>(std::move(test))) {}

  bool done() override {
    const WithGil gil;
    return nb::cast<bool>(call_python(*test_));
  }

 private:
  SharedObject test_;
};

class PythonTransport final : public cw::Transport {
 public:
  explicit PythonTransport(nb::handle adapter)
      : adapter_(share<nb::object>(nb::borrow(adapter))),
        rank_(nb::cast<int>(adapter.attr("rank"))),
        size_(nb::cast<int>(adapter.attr("size"))) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::unique_ptr<Request> send(int to, int tag, std::span<const std::byte> bytes) override {
    return start("send", to, tag, bytes, PyBUF_READ);
  }

  std::unique_ptr<Request> receive(int from, int tag, std::span<std::byte> bytes) override {
    return start("receive", from, tag, bytes, PyBUF_WRITE);
  }

  std::optional<Envelope> probe(int from, int tag) override {
    const WithGil gil;
    const nb::object found = call_python(nb::getattr(*adapter_, "probe"), from, tag);
    if (found.is_none()) return std::nullopt;
    return Envelope{nb::cast<int>(found[0]), nb::cast<std::size_t>(found[1])};
  }

  void close() override {
    const WithGil gil;
    call_python(nb::getattr(*adapter_, "close"));
  }

 private:
  std::unique_ptr<Request> start(const char* method, int peer, int tag,
                                 std::span<const std::byte> bytes, int access) {
    const WithGil gil;
    char* memory = const_cast<char*>(reinterpret_cast<const char*>(bytes.data()));
    const nb::object view = take_result(PyMemoryView_FromMemory(memory, std::ssize(bytes), access));
    return std::make_unique<PythonRequest>(
        call_python(nb::getattr(*adapter_, method), peer, tag, view));
  }

  SharedObject adapter_;
  int rank_;
  int size_;
};

}  // namespace

cw::TransportPtr to_transport(nb::handle adapter) {
  return adapter.is_none() ? nullptr : std::make_shared<PythonTransport>(adapter);
}

}  // namespace bindings
