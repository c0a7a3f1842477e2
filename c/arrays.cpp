#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "boundary.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/expr.hpp"
#include "options.hpp"

using namespace c_api;  // NOLINT(google-build-using-namespace)

namespace {

cw::SaveOptions save_options(const char* json) {
  Options options(json);
  const cw::Layout layout = options.layout();
  cw::SaveOptions result{.name = options.text("name").value_or(""),
                         .dims = options.dims(),
                         .attrs = options.json("attrs"),
                         .format = options.text("format").value_or(""),
                         .overwrite = options.flag("overwrite").value_or(false),
                         .chunk_shape = layout.chunk_shape,
                         .block_shape = layout.block_shape,
                         .codec = layout.codec,
                         .favor = layout.favor,
                         .keep_bits = layout.keep_bits};
  options.finish();
  return result;
}

/// The buffer, as an array that `values` can be assigned to.
cw::Array destination_for(const cw::Array& values, const chunkwise_buffer* buffer) {
  const cw::Array destination = cw::wrap(buffer_of(given(buffer, "the buffer")));
  if (destination.shape() != values.shape()) {
    throw cw::ValueError(fmt::format("the buffer has shape ({}), and the array ({})",
                                     fmt::join(destination.shape(), ", "),
                                     fmt::join(values.shape(), ", ")));
  }
  return destination;
}

}  // namespace

int chunkwise_configure(const char* options) {
  return guarded([&] {
    Options taken(options);
    cw::Config config = cw::config();
    config.threads = taken.small_integer("threads").value_or(config.threads);
    if (const auto memory = taken.text_or_json("memory")) config.memory = cw::parse_bytes(*memory);
    config.temp_dir = taken.text("temp_dir").value_or(config.temp_dir);
    taken.finish();
    cw::set_config(std::move(config));
  });
}

int chunkwise_open(const char* path, const char* options, chunkwise_array** array) {
  return making(array, [&] {
    Options taken(options);
    const cw::OpenOptions how{.decode = taken.flag("decode").value_or(true),
                              .missing = taken.text("missing").value_or("auto"),
                              .concat = taken.text("concat").value_or("")};
    taken.finish();
    return cw::open_array(text_of(path, "the path"), how);
  });
}

int chunkwise_wrap(const chunkwise_buffer* buffer, chunkwise_array** array) {
  return making(array, [&] { return cw::wrap(buffer_of(given(buffer, "the buffer"))); });
}

int chunkwise_expr(const char* text, const char* names, int32_t count,
                   chunkwise_array* const* operands, chunkwise_array** array) {
  return making(array, [&] {
    std::string list = names != nullptr ? names : "";
    std::ranges::replace(list, ',', ' ');
    std::istringstream words(list);
    const std::vector<std::string> split(std::istream_iterator<std::string>(words), {});
    if (std::ssize(split) != count) {
      throw cw::ValueError(std::to_string(split.size()) + " names were given for " +
                           std::to_string(count) + " operands");
    }
    cw::Operands named;
    auto name = split.begin();
    for (const chunkwise_array* operand : list_of(operands, count, "the operands")) {
      if (!named.emplace(*name, given(operand, "an operand").value).second) {
        throw cw::ValueError("two operands have the name '" + *name + "'");
      }
      ++name;
    }
    return cw::expr(text_of(text, "the text"), named);
  });
}

int chunkwise_describe(const chunkwise_array* array, chunkwise_buffer* buffer) {
  return guarded([&] {
    const cw::Array& values = given(array, "the array").value;
    chunkwise_buffer& out = given(buffer, "the buffer");
    std::ranges::fill(out.dtype, '\0');
    values.dtype().name().copy(out.dtype, sizeof(out.dtype) - 1);
    out.ndim = values.ndim();
    std::ranges::copy(values.shape(), out.shape);
  });
}

int chunkwise_evaluate(const chunkwise_array* array, const chunkwise_buffer* buffer) {
  return guarded([&] {
    const cw::Array& values = given(array, "the array").value;
    destination_for(values, buffer).assign({cw::ellipsis}, values);
  });
}

int chunkwise_save(const chunkwise_array* array, const char* path, const char* options) {
  return guarded([&] {
    given(array, "the array").value.save(text_of(path, "the path"), save_options(options));
  });
}

int chunkwise_evaluate_together(const chunkwise_array* array, const chunkwise_buffer* buffer,
                                int comm) {
  const auto prepare = [&] {
    const cw::Array& values = given(array, "the array").value;
    return [&values, destination = destination_for(values, buffer)](cw::Cluster& ranks) mutable {
      destination.assign({cw::ellipsis}, ranks.compute({values}).front());
    };
  };
  return guarded([&] { together(comm, prepare); });
}

int chunkwise_save_together(const chunkwise_array* array, const char* path, const char* options,
                            int comm) {
  const auto prepare = [&] {
    return [values = given(array, "the array").value, place = text_of(path, "the path"),
            how = save_options(options)](cw::Cluster& ranks) { ranks.save(values, place, how); };
  };
  return guarded([&] { together(comm, prepare); });
}

void chunkwise_array_free(chunkwise_array* array) { delete array; }
