#pragma once

// What turns C's arguments into the library's, and its exceptions into C's codes.

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "chunkwise/chunkwise.h"
#include "chunkwise/cluster.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/mpi.hpp"

struct chunkwise_array {
  chunkwise::Array value;
};

namespace c_api {

namespace cw = chunkwise;

/// The code of the exception that is being handled, whose message it keeps.
int note_failure() noexcept;

template <class Call>
int guarded(Call call) noexcept {
  try {
    call();
    return CHUNKWISE_OK;
  } catch (...) {
    return note_failure();
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw cw::ValueError(std::string(name) + " is null");
  return *pointer;
}

inline std::string text_of(const char* text, const char* name) { return &given(text, name); }

template <class T>
std::span<T> list_of(T* first, std::int64_t count, const char* name) {
  if (count < 0) throw cw::ValueError(std::string("the count of ") + name + " is negative");
  return {count == 0 ? nullptr : &given(first, name), static_cast<std::size_t>(count)};
}

cw::Shape shape_of(const std::int64_t* extents, std::int32_t ndim);
std::string name_of(const chunkwise_buffer& buffer);
cw::Buffer buffer_of(const chunkwise_buffer& buffer);

inline constexpr const char* kResultPlace = "the place for the result";

/// Makes a handle of what `make` returns. It is null after a failure.
template <class Handle, class Make>
int making(Handle** handle, Make make) noexcept {
  return guarded([&] {
    given(handle, kResultPlace) = nullptr;
    *handle = new Handle{make()};
  });
}

// A communicator is a Fortran handle. Without MPI these throw.
cw::TransportPtr transport_for(int comm);
void give_compute_comm(const cw::mpi::Team& team, int comm, int* result);

/// Has MPI_Finalize call `leave_open_teams`, while messages still travel.
void leave_open_teams_with_mpi();

using ClusterCall = std::function<void(cw::Cluster&)>;

/// Makes the call that `prepare` gives on the ranks of `comm`. If `prepare` throws on one, all do.
void together(int comm, const std::function<ClusterCall()>& prepare);

}  // namespace c_api
