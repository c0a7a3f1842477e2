// Python's stores and codecs, as the engine's. The GIL is held only while Python is called.

#include "chunkwise/bridge.hpp"

#include "bindings.hpp"
#include "chunkwise/error.hpp"

namespace bindings {

namespace {

/// The memory of a Python buffer, with no copy. Needs the GIL.
cw::HeldBytes held(nb::handle exporter) {
  const auto buffer = share<ExportedBuffer>(exporter, PyBUF_SIMPLE);
  return {buffer->bytes(), buffer};
}

/// A copy, since Python may keep it. Needs the GIL.
nb::object bytes_of(std::span<const std::byte> bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

/// Over a `chunkwise._base.stores.Adapter`.
class PythonStore final : public cw::BridgedStore {
 public:
  /// Needs the GIL.
  explicit PythonStore(const nb::object& adapter)
      : adapter_(share<nb::object>(adapter)),
        traits_{nb::cast<std::string>(adapter.attr("identity")),
                nb::cast<bool>(adapter.attr("writes")), nb::cast<bool>(adapter.attr("lists")),
                nb::cast<bool>(adapter.attr("holds_only_nodes")),
                nb::cast<bool>(adapter.attr("has_file_parts"))} {}

  [[nodiscard]] Traits traits() const override { return traits_; }

  [[nodiscard]] std::optional<cw::HeldBytes> get(const std::string& key, std::int64_t start,
                                                 std::optional<std::int64_t> stop) const override {
    const WithGil gil;
    const nb::object value = call("get", key, start, stop);
    return value.is_none() ? std::nullopt : std::optional(held(value));
  }

  [[nodiscard]] std::uint64_t size(const std::string& key) const override {
    const WithGil gil;
    return nb::cast<std::uint64_t>(call("size", key));
  }

  [[nodiscard]] std::optional<cw::FilePart> file_part(const std::string& key) const override {
    const WithGil gil;
    const nb::object part = call("file_part", key);
    if (part.is_none()) return std::nullopt;
    return cw::FilePart{nb::cast<std::string>(part[0]), nb::cast<std::uint64_t>(part[1]),
                        nb::cast<std::uint64_t>(part[2])};
  }

  [[nodiscard]] std::vector<std::string> names(const std::string& prefix) const override {
    const WithGil gil;
    return nb::cast<std::vector<std::string>>(call("names", prefix));
  }

  [[nodiscard]] std::vector<std::string> keys(const std::string& prefix,
                                              std::size_t enough) const override {
    const WithGil gil;
    const auto most = enough == SIZE_MAX ? std::nullopt : std::optional(enough);
    return nb::cast<std::vector<std::string>>(call("keys", prefix, most));
  }

  void put(const std::string& key, std::span<const std::byte> value) override {
    const WithGil gil;
    call("put", key, bytes_of(value));
  }

  void remove(const std::string& key) override {
    const WithGil gil;
    call("remove", key);
  }

 private:
  template <class... Args>
  nb::object call(const char* method, const std::string& key,  // NOLINT(*nodiscard)
                  const Args&... args) const {
    return call_python(nb::getattr(*adapter_, method), Path{key}, args...);
  }

  SharedObject adapter_;
  Traits traits_;
};

/// Returns `work()`, and turns what that raises into a `Failure` that begins with `context`.
template <class Failure, class Work>
auto failing_as(const std::string& context, Work work) {
  const WithGil gil;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    throw Failure(context + nb::cast<std::string>(nb::str(error.value())));
  }
}

template <class Failure>
cw::BridgedCodec::Step step_of(const nb::object& codec, const char* method, std::string context) {
  return [function = share<nb::object>(nb::getattr(codec, method)),
          words = std::move(context)](std::span<const std::byte> bytes) {
    return failing_as<Failure>(words,
                               [&] { return held(call_python(*function, bytes_of(bytes))); });
  };
}

/// Takes the fields of a CodecRequest, and gives a `chunkwise._stored.codecs.Codec` or None.
using FindCodec = Callable<nb::object(nb::str, nb::str, nb::any, nb::any, nb::bytes, bool, bool)>;

void set_codec_finder(const FindCodec& find) {
  cw::set_codec_finder([finder = share<nb::object>(find)](const cw::CodecRequest& asked) {
    const std::string subject = "the codec '" + asked.name + "' ";
    return failing_as<cw::DataError>(subject + "cannot be used: ", [&] {
      const auto* fill = static_cast<const std::byte*>(asked.fill_value.bytes());
      const nb::object codec = call_python(*finder, asked.name, asked.configuration, asked.shape,
                                           asked.dtype, bytes_of({fill, asked.dtype.itemsize()}),
                                           asked.follows_serializer, asked.gets_values);
      if (codec.is_none()) return std::optional<cw::BridgedCodec>();
      using Values = decltype(cw::BridgedCodec::encoded_values);
      return std::optional(
          cw::BridgedCodec{step_of<cw::ValueError>(codec, "encode", subject + "cannot encode: "),
                           step_of<cw::DataError>(codec, "decode", subject + "cannot decode it: "),
                           nb::cast<Values>(codec.attr("encoded_values"))});
    });
  });
}

void set_url_opener(const Callable<nb::object(nb::str)>& open) {
  cw::set_url_opener([opener = share<nb::object>(open)](const std::string& url) {
    const WithGil gil;
    return std::make_shared<PythonStore>(call_python(*opener, Path{url}));
  });
}

cw::Mount mount(const nb::object& adapter, const std::string& label) {
  const auto store = std::make_shared<PythonStore>(adapter);
  const WithoutGil released;
  return cw::mount(store, label);
}

}  // namespace

void bind_bridge(nb::module_& module) {
  nb::class_<cw::Mount>(module, "Mount").def_ro("url", &cw::Mount::url);
  module.def("mount", mount);
  module.def("set_url_opener", set_url_opener);
  module.def("set_codec_finder", set_codec_finder);
}

}  // namespace bindings
