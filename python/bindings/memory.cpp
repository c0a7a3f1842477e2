// Values that cross between Python's memory and the engine. Python code is never shown the
// engine's own buffers, since it could keep a reference to them.

#include <cstring>
#include <deque>

#include "chunkwise/adapters.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/pack.hpp"
#include "recipes.hpp"

namespace bindings {

namespace {

using Visitor = Callable<void(cw::Window, nb::bytearray)>;

/// Keeps the text of the strings whose handles are in a buffer of Python's.
struct KeptStrings {
  std::shared_ptr<void> scope;
  /// The arrays that were read, whose constants hold text too.
  std::vector<cw::Array> arrays{};
};

std::size_t byte_count(const cw::Shape& shape, cw::DType dtype) {
  std::size_t bytes = dtype.itemsize();
  for (const std::int64_t extent : shape) bytes *= static_cast<std::size_t>(extent);
  return bytes;
}

void require_size(const ExportedBuffer& buffer, const cw::Shape& shape, cw::DType dtype) {
  if (buffer.bytes().size() != byte_count(shape, dtype)) {
    throw cw::ValueError("the buffer's size does not match the shape and dtype of the values");
  }
}

cw::Array wrap_buffer(nb::handle exporter, cw::DType dtype) {
  cw::Buffer buffer = share_buffer(exporter, dtype);
  const WithoutGil released;
  // The buffer has only handles, and would not keep the text of strings that are assigned to it.
  return dtype == cw::string_ ? cw::asarray(buffer) : cw::wrap(std::move(buffer));
}

cw::Array compress_buffer(nb::handle exporter, cw::DType dtype, std::optional<cw::DType> target,
                          const cw::Layout& layout) {
  const cw::Buffer buffer = share_buffer(exporter, dtype);
  const WithoutGil released;
  return cw::asarray(buffer, target, layout);
}

/// Spreads C-ordered values over the window's axes from `axis` on. Returns the end of those used.
const std::byte* spread(const std::byte* values, std::byte* out, const cw::Window& window,
                        std::size_t axis, std::size_t itemsize) {
  const std::size_t rank = window.shape.size();
  const bool is_row = axis + 1 == rank && std::cmp_equal(window.strides[axis], itemsize);
  if (axis == rank || is_row) {
    const std::size_t bytes = itemsize * static_cast<std::size_t>(is_row ? window.shape[axis] : 1);
    std::memcpy(out, values, bytes);
    return values + bytes;
  }
  for (std::int64_t i = 0; i < window.shape[axis]; ++i) {
    values = spread(values, out + i * window.strides[axis], window, axis + 1, itemsize);
  }
  return values;
}

/// `fetch(start, shape)` returns that box as a C-ordered buffer.
cw::Array wrap_foreign(const Callable<nb::object(cw::Shape, cw::Shape)>& fetch, cw::DType dtype,
                       const cw::Shape& shape, const std::optional<cw::Shape>& block_shape,
                       const nb::object& recipe) {
  auto read = [shared = share<nb::object>(fetch), dtype](const cw::Window& window, void* out) {
    const WithGil gil;
    const ExportedBuffer box(call_python(*shared, window.start, window.shape), PyBUF_C_CONTIGUOUS);
    require_size(box, window.shape, dtype);
    spread(box.bytes().data(), static_cast<std::byte*>(out), window, 0, dtype.itemsize());
  };
  const auto described = with_recipe<decltype(cw::ForeignArray::read)>(std::move(read), recipe);
  const WithoutGil released;
  return cw::wrap(cw::ForeignArray{dtype, shape, block_shape, described});
}

/// Evaluates each array into the C-ordered buffer beside it, sharing their reads.
KeptStrings read_into(const std::vector<std::pair<cw::Array, nb::object>>& pairs) {
  std::deque<ExportedBuffer> buffers;
  for (const auto& [array, out] : pairs) {
    buffers.emplace_back(out, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE);
  }
  const WithoutGil released;
  const cw::StringScope strings;
  KeptStrings kept{strings.owner()};
  std::vector<std::pair<cw::Array, void*>> destinations;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    // An independent value, which no other thread can resize between the check and the read.
    const cw::Array values = pairs[i].first.astype(pairs[i].first.dtype());
    require_size(buffers[i], values.shape(), values.dtype());
    kept.arrays.push_back(values);
    destinations.emplace_back(values, buffers[i].bytes().data());
  }
  cw::read_into(destinations);
  return kept;
}

/// The elements of `cw::string_` for some strings, and back.
std::pair<nb::bytearray, KeptStrings> encode_strings(const std::vector<std::string_view>& texts) {
  const cw::StringScope strings;
  const std::size_t itemsize = cw::string_.itemsize();
  std::vector<char> elements(texts.size() * itemsize);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    std::memcpy(&elements[i * itemsize], cw::Scalar::from_text(texts[i]).bytes(), itemsize);
  }
  return {nb::bytearray(elements.data(), elements.size()), KeptStrings{strings.owner()}};
}

nb::typed<nb::list, nb::str> decode_strings(nb::handle source) {
  const ExportedBuffer elements(source, PyBUF_C_CONTIGUOUS);
  const std::size_t itemsize = cw::string_.itemsize();
  nb::list strings;
  for (std::size_t at = 0; at + itemsize <= elements.bytes().size(); at += itemsize) {
    strings.append(cw::Scalar::from_bytes(cw::string_, &elements.bytes()[at]).to_string());
  }
  return strings;
}

/// The callback that hands a copy of each block to `visit`, which must outlive it.
auto passing_copies_to(const Visitor& visit, cw::DType dtype) {
  return [&visit, dtype](const cw::Window& window, const void* values) {
    const WithGil gil;
    call_python(visit, window, nb::bytearray(values, byte_count(window.shape, dtype)));
  };
}

void for_each_block(const cw::Array& array, const Visitor& visit) {
  const WithoutGil released;
  array.for_each_block(passing_copies_to(visit, array.dtype()));
}

void write_together(const std::vector<std::tuple<cw::Array, cw::Key, cw::Array, bool, bool>>& parts,
                    const std::vector<std::tuple<cw::Array, cw::Shape, Visitor>>& given) {
  const WithoutGil released;
  std::vector<cw::Write> writes;
  writes.reserve(parts.size());
  for (const auto& part : parts) writes.push_back(std::make_from_tuple<cw::Write>(part));
  std::vector<cw::BoxStream> streams;
  streams.reserve(given.size());
  for (const auto& [array, box_shape, visit] : given) {
    streams.push_back({array, box_shape, passing_copies_to(visit, array.dtype())});
  }
  cw::write_together(writes, streams);
}

void update_blocks(cw::Array& array, const Visitor& change) {
  const WithoutGil released;
  array.update_blocks([&, dtype = array.dtype()](const cw::Window& window, void* values) {
    const WithGil gil;
    const nb::bytearray copy(values, byte_count(window.shape, dtype));
    const ExportedBuffer pinned(copy, PyBUF_SIMPLE);
    call_python(change, window, copy);
    std::memcpy(values, pinned.bytes().data(), pinned.bytes().size());
  });
}

std::vector<std::byte> pack_encode(nb::handle source, const cw::Shape& shape, cw::DType dtype) {
  const ExportedBuffer values(source, PyBUF_C_CONTIGUOUS);
  const WithoutGil released;
  return cw::pack_encode(values.bytes(), shape, dtype);
}

void pack_decode(nb::handle source, nb::handle destination, const cw::Shape& shape,
                 cw::DType dtype) {
  const ExportedBuffer encoded(source, PyBUF_C_CONTIGUOUS);
  const ExportedBuffer values(destination, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE);
  const WithoutGil released;
  cw::pack_decode(encoded.bytes(), values.bytes(), shape, dtype);
}

}  // namespace

cw::Buffer share_buffer(nb::handle exporter, cw::DType dtype) {
  const auto exported = share<ExportedBuffer>(exporter, PyBUF_STRIDES);
  const Py_buffer& view = exported->view();
  return {.data = view.buf,
          .dtype = dtype,
          .shape = cw::Shape(view.shape, view.shape + view.ndim),
          .strides = cw::Shape(view.strides, view.strides + view.ndim),
          .writable = view.readonly == 0,
          .owner = exported};
}

void bind_memory(nb::module_& module) {
  const nb::class_<KeptStrings> opaque(module, "KeptStrings");
  module.def("wrap_buffer", wrap_buffer);
  module.def("compress_buffer", compress_buffer);
  module.def("wrap_foreign", wrap_foreign);
  module.def("read_into", read_into);
  module.def("encode_strings", encode_strings);
  module.def("decode_strings", decode_strings);
  module.def("block_count", &cw::Array::block_count, kWithoutGil);
  module.def("block_window", &cw::Array::block_window, kWithoutGil);
  module.def("for_each_block", for_each_block);
  module.def("write_together", write_together);
  module.def("update_blocks", update_blocks);
  module.def("pack_encode", pack_encode);
  module.def("pack_decode", pack_decode);
}

}  // namespace bindings
