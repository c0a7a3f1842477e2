#include "boundary.hpp"

#include <algorithm>
#include <cerrno>
#include <new>

namespace c_api {

namespace {

thread_local std::string message;

int noted(int code, const char* what) noexcept {
  try {
    message = what;
  } catch (const std::bad_alloc&) {
    message.clear();
  }
  return code;
}

int noted_io(int number, const char* what) noexcept {
  const int code = noted(CHUNKWISE_IO_ERROR, what);
  errno = number;
  return code;
}

std::string terminated(std::span<const char> field, const char* name) {
  if (std::ranges::find(field, '\0') == field.end()) {
    throw cw::ValueError(std::string("a buffer's ") + name + " is longer than " +
                         std::to_string(field.size() - 1) + " bytes");
  }
  return field.data();
}

}  // namespace

int note_failure() noexcept {
  try {
    throw;
  } catch (const cw::ValueError& error) {
    return noted(CHUNKWISE_VALUE_ERROR, error.what());
  } catch (const cw::TypeError& error) {
    return noted(CHUNKWISE_TYPE_ERROR, error.what());
  } catch (const cw::IndexError& error) {
    return noted(CHUNKWISE_INDEX_ERROR, error.what());
  } catch (const cw::KeyError& error) {
    return noted(CHUNKWISE_KEY_ERROR, error.what());
  } catch (const cw::OverflowError& error) {
    return noted(CHUNKWISE_OVERFLOW_ERROR, error.what());
  } catch (const cw::IoError& error) {
    return noted_io(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return noted_io(ENOMEM, "out of memory");
  } catch (const cw::DataError& error) {
    return noted(CHUNKWISE_DATA_ERROR, error.what());
  } catch (const cw::StaleError& error) {
    return noted(CHUNKWISE_STALE_ERROR, error.what());
  } catch (const std::exception& error) {
    return noted(CHUNKWISE_OTHER_ERROR, error.what());
  } catch (...) {
    return noted(CHUNKWISE_OTHER_ERROR, "an unknown exception");
  }
}

cw::Shape shape_of(const std::int64_t* extents, std::int32_t ndim) {
  if (ndim < 0 || ndim > CHUNKWISE_MAX_AXES) {
    throw cw::ValueError("ndim must be from 0 to 32, not " + std::to_string(ndim));
  }
  const std::span list = list_of(extents, ndim, "the shape");
  return {list.begin(), list.end()};
}

std::string name_of(const chunkwise_buffer& buffer) { return terminated(buffer.name, "name"); }

cw::Buffer buffer_of(const chunkwise_buffer& buffer) {
  cw::Buffer result{.data = buffer.data,
                    .dtype = cw::DType::parse(terminated(buffer.dtype, "dtype")),
                    .shape = shape_of(buffer.shape, buffer.ndim),
                    .writable = true};
  if (result.dtype == cw::string_)
    throw cw::TypeError("a buffer cannot hold strings of any length");
  if (buffer.order == CHUNKWISE_C_ORDER) return result;
  if (buffer.order != CHUNKWISE_FORTRAN_ORDER) {
    throw cw::ValueError("a buffer's order must be CHUNKWISE_C_ORDER or CHUNKWISE_FORTRAN_ORDER");
  }
  auto stride = static_cast<std::int64_t>(result.dtype.itemsize());
  for (const std::int64_t extent : result.shape) {
    result.strides.push_back(stride);
    if (__builtin_mul_overflow(stride, extent, &stride))
      throw cw::ValueError("the buffer is too big");
  }
  return result;
}

void together(int comm, const std::function<ClusterCall()>& prepare) {
  cw::Cluster cluster(transport_for(comm));
  ClusterCall call;
  try {
    call = prepare();
  } catch (...) {
    call = [error = std::current_exception()](cw::Cluster& ranks) { ranks.fail(error); };
  }
  try {
    call(cluster);
  } catch (...) {
    cluster.close();
    throw;
  }
  cluster.close();
}

}  // namespace c_api

const char* chunkwise_message() { return c_api::message.c_str(); }
