// Collective I/O: teams, distributions and runs.

#include "bindings.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/mpi.hpp"

namespace bindings {

namespace {

using cw::Shape;
using cw::mpi::ArrayOptions;
using cw::mpi::Distribution;
using cw::mpi::Local;
using cw::mpi::Run;
using cw::mpi::Team;
using std::int64_t;
using std::optional;
using std::string;

void make_local(Local* self, const std::vector<std::pair<nb::object, cw::DType>>& arrays) {
  std::vector<cw::Buffer> buffers;
  buffers.reserve(arrays.size());
  for (const auto& [array, dtype] : arrays) buffers.push_back(share_buffer(array, dtype));
  new (self) Local(std::move(buffers));
}

void make_team(Team* self, const optional<nb::object>& adapter, optional<int> servers,
               bool dedicated, int64_t max_message_bytes) {
  const cw::TransportPtr transport = to_transport(adapter.value_or(nb::none()));
  const WithoutGil released;
  new (self) Team(transport, {servers, dedicated, max_message_bytes});
}

/// An axis is whether it is divided, and the length of its runs if it is cyclic.
Distribution distribute(Team& team, const Shape& shape,
                        const std::vector<std::pair<bool, optional<int64_t>>>& axes,
                        const Shape& ghosts, const Shape& grid) {
  std::vector<cw::mpi::Spread> spreads;
  spreads.reserve(axes.size());
  for (const auto& [divided, run] : axes) {
    const cw::mpi::Spread plain = divided ? cw::mpi::block : cw::mpi::whole;
    spreads.push_back(run ? cw::mpi::cyclic(*run) : plain);
  }
  return team.distribute(shape, spreads, {ghosts, grid});
}

void refuse(Team& team, bool is_type_error, const string& reason) {
  team.agree(is_type_error ? std::make_exception_ptr(cw::TypeError(reason))
                           : std::make_exception_ptr(cw::ValueError(reason)));
}

void make_run(Run* self, Team& team, const string& path, optional<int> keep,
              const Callable<void(nb::bytes)>& warn) {
  const auto tell = [shared = share<nb::object>(warn)](const string& words) {
    const WithGil gil;
    call_python(*shared, nb::bytes(words.data(), words.size()));
  };
  const WithoutGil released;
  new (self) Run(team, path, {keep, tell});
}

}  // namespace

void bind_collective(nb::module_& module) {
  nb::class_<Local>(module, "Local").def("__init__", make_local);
  nb::class_<ArrayOptions>(module, "ArrayOptions")
      .def(nb::init<optional<cw::DType>, optional<cw::Dims>, optional<string>, cw::Layout>());
  nb::class_<cw::mpi::Region>(module, "Region").def(nb::init<Shape, Shape>());
  nb::class_<cw::mpi::Checkpoint>(module, "Checkpoint")
      .def_ro("step", &cw::mpi::Checkpoint::step)
      .def_ro("attrs", &cw::mpi::Checkpoint::attrs);
  nb::class_<Distribution>(module, "Distribution")
      .def("shape", &Distribution::shape)
      .def("ghosts", &Distribution::ghosts)
      .def("grid", &Distribution::grid)
      .def("box_count", &Distribution::box_count)
      .def("start", &Distribution::start)
      .def("local_shape", &Distribution::local_shape)
      .def("padded_shape", &Distribution::padded_shape)
      .def("indices", &Distribution::indices);
  nb::class_<Team>(module, "Team")
      .def("__init__", make_team)
      .def("rank", &Team::rank)
      .def("size", &Team::size)
      .def("serve", &Team::serve, kWithoutGil)
      .def("distribute", distribute, kWithoutGil)
      .def("boxes", &Team::boxes, kWithoutGil)
      .def("write", &Team::write, kWithoutGil)
      .def("read", &Team::read, kWithoutGil)
      .def("refuse", refuse, kWithoutGil)
      .def("close", &Team::close, kWithoutGil)
      .def("leave", &Team::leave, kWithoutGil)
      .def("leave_unclosed", &Team::leave_unclosed, kWithoutGil);
  nb::class_<Run>(module, "Run")
      .def("__init__", make_run)
      .def("define", &Run::define, kWithoutGil)
      .def("restart", &Run::restart, kWithoutGil)
      .def("timestep", &Run::timestep, kWithoutGil)
      .def("read_timestep", &Run::read_timestep, kWithoutGil)
      .def("checkpoint", &Run::checkpoint, kWithoutGil)
      .def("wait", &Run::wait, kWithoutGil)
      .def("close", &Run::close, kWithoutGil)
      .def("abandon", &Run::abandon, kWithoutGil);
}

}  // namespace bindings
