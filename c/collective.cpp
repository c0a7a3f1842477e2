#include <algorithm>
#include <limits>
#include <tuple>

#include "boundary.hpp"
#include "open_teams.hpp"
#include "options.hpp"

using namespace c_api;  // NOLINT(google-build-using-namespace)

namespace mpi = chunkwise::mpi;

struct chunkwise_team {
  std::shared_ptr<mpi::Team> value;
};

struct chunkwise_part {
  mpi::Distribution value;
};

struct chunkwise_run {
  std::shared_ptr<mpi::Team> team;
  mpi::Run value;
  std::string attrs = "{}";
};

namespace {

mpi::Team& team_of(const chunkwise_team* team) { return *given(team, "the team").value; }
mpi::Team& team_of(const chunkwise_run* run) { return *given(run, "the run").team; }

/// The arguments of a collective call. If they are wrong on this rank, the call fails on all.
template <class Handle, class Convert>
auto arguments_for(const Handle* handle, const char* options, Convert convert) {
  mpi::Team& team = team_of(handle);
  try {
    Options taken(options);
    auto arguments = convert(taken);
    taken.finish();
    return arguments;
  } catch (...) {
    team.agree(std::current_exception());
    throw;
  }
}

/// `making`, for a collective call: if a rank has no place for the result, it fails on all.
template <class Handle, class Make>
int making_together(const chunkwise_team* team, Handle** handle, Make make) noexcept {
  if (handle != nullptr) return making(handle, make);
  return guarded(
      [&] { arguments_for(team, nullptr, [&](Options&) { return given(handle, kResultPlace); }); });
}

const mpi::Distribution& part_of(const chunkwise_part* part) {
  return given(part, "the part").value;
}

mpi::Local local_of(const chunkwise_buffer* buffers, std::int32_t count) {
  mpi::Local local;
  for (const chunkwise_buffer& buffer : list_of(buffers, count, "the buffers")) {
    local.buffers.push_back(buffer_of(buffer));
  }
  return local;
}

mpi::Fields fields_of(const chunkwise_buffer* buffers, std::int32_t count) {
  mpi::Fields fields;
  for (const chunkwise_buffer& buffer : list_of(buffers, count, "the buffers")) {
    std::vector<cw::Buffer>& boxes = fields[name_of(buffer)].buffers;
    if (buffer.ndim != CHUNKWISE_NO_BOX) boxes.push_back(buffer_of(buffer));
  }
  return fields;
}

mpi::ArrayOptions array_options(Options& options) {
  mpi::ArrayOptions result{{}, options.dims(), options.json("attrs"), options.layout()};
  if (const auto dtype = options.text("dtype")) result.dtype = cw::DType::parse(*dtype);
  return result;
}

mpi::Spread spread_of(std::int64_t code) {
  if (code == CHUNKWISE_WHOLE) return mpi::whole;
  return code == CHUNKWISE_BLOCK ? mpi::block : mpi::cyclic(code);
}

void copy_out(const cw::Shape& numbers, std::int64_t* out) {
  if (out != nullptr) std::ranges::copy(numbers, out);
}

}  // namespace

int chunkwise_team_create(int comm, const char* options, chunkwise_team** team, int* compute_comm) {
  chunkwise_team* unwanted = nullptr;
  return making(team != nullptr ? team : &unwanted, [&] {
    mpi::TeamOptions how;
    // There is no team yet to spread an error in the arguments, so a cluster does.
    together(comm, [&] {
      given(team, kResultPlace);
      Options taken(options);
      how = {taken.small_integer("servers"), taken.flag("dedicated").value_or(false),
             taken.integer("max_message_bytes").value_or(how.max_message_bytes)};
      taken.finish();
      return [](cw::Cluster& ranks) { ranks.compute({}); };
    });
    auto made = std::make_shared<mpi::Team>(transport_for(comm), how);
    give_compute_comm(*made, comm, compute_comm);
    leave_open_teams_with_mpi();
    return noted_as_open(made);
  });
}

int chunkwise_team_create_alone(chunkwise_team** team) {
  return making(team, [] { return noted_as_open(std::make_shared<mpi::Team>()); });
}

int chunkwise_team_rank(const chunkwise_team* team, int32_t* rank, int32_t* size) {
  return guarded([&] {
    given(rank, "the place for the rank") = team_of(team).rank();
    given(size, "the place for the size") = team_of(team).size();
  });
}

int chunkwise_team_serve(chunkwise_team* team) {
  return guarded([&] { team_of(team).serve(); });
}

int chunkwise_team_distribute(chunkwise_team* team, int32_t ndim, const int64_t* shape,
                              const int64_t* spread, const char* options, chunkwise_part** part) {
  return making_together(team, part, [&] {
    const auto [extents, axes, how] = arguments_for(team, options, [&](Options& taken) {
      std::vector<mpi::Spread> spreads;
      for (const std::int64_t code : shape_of(spread, ndim)) spreads.push_back(spread_of(code));
      return std::tuple(shape_of(shape, ndim), spreads,
                        mpi::DistributeOptions{taken.shape("ghosts").value_or(cw::Shape()),
                                               taken.shape("grid").value_or(cw::Shape())});
    });
    return team_of(team).distribute(extents, axes, how);
  });
}

int chunkwise_team_boxes(chunkwise_team* team, int32_t ndim, const int64_t* shape, int32_t count,
                         const int64_t* starts, const int64_t* shapes, const char* options,
                         chunkwise_part** part) {
  return making_together(team, part, [&] {
    const auto [extents, mine, ghosts] = arguments_for(team, options, [&](Options& taken) {
      const cw::Shape whole = shape_of(shape, ndim);
      const std::int64_t numbers = std::int64_t{count} * ndim;
      const auto all_starts = list_of(starts, numbers, "the boxes' starts");
      const auto all_shapes = list_of(shapes, numbers, "the boxes' shapes");
      std::vector<mpi::Region> boxes;
      for (std::int64_t box = 0; box < count; ++box) {
        boxes.push_back({shape_of(all_starts.data() + box * ndim, ndim),
                         shape_of(all_shapes.data() + box * ndim, ndim)});
      }
      return std::tuple(whole, boxes, taken.shape("ghosts").value_or(cw::Shape()));
    });
    return team_of(team).boxes(extents, mine, ghosts);
  });
}

int chunkwise_part_box(const chunkwise_part* part, int32_t box, int64_t* start, int64_t* shape,
                       int64_t* padded_shape) {
  return guarded([&] {
    copy_out(part_of(part).start(box), start);
    copy_out(part_of(part).local_shape(box), shape);
    copy_out(part_of(part).padded_shape(box), padded_shape);
  });
}

int chunkwise_part_indices(const chunkwise_part* part, int32_t box, int32_t axis,
                           int64_t* indices) {
  return guarded([&] { copy_out(part_of(part).indices(axis, box), indices); });
}

void chunkwise_part_free(chunkwise_part* part) { delete part; }

int chunkwise_team_write(chunkwise_team* team, const char* path, const chunkwise_part* part,
                         int32_t count, const chunkwise_buffer* buffers, const char* options) {
  return guarded([&] {
    const auto [place, local, held, how, overwrite] =
        arguments_for(team, options, [&](Options& taken) {
          return std::tuple(text_of(path, "the path"), local_of(buffers, count), part_of(part),
                            array_options(taken), taken.flag("overwrite").value_or(false));
        });
    team_of(team).write(place, local, held, how, overwrite);
  });
}

int chunkwise_team_read(chunkwise_team* team, const char* path, const chunkwise_part* part,
                        int32_t count, const chunkwise_buffer* buffers) {
  return guarded([&] {
    const auto [place, local, held] = arguments_for(team, nullptr, [&](Options&) {
      return std::tuple(text_of(path, "the path"), local_of(buffers, count), part_of(part));
    });
    team_of(team).read(place, local, held);
  });
}

int chunkwise_team_close(chunkwise_team* team) {
  const std::unique_ptr<chunkwise_team> owned(team);
  return guarded([&] {
    if (owned) owned->value->close();
  });
}

void chunkwise_team_leave(chunkwise_team* team, const char* reason) {
  const std::unique_ptr<chunkwise_team> owned(team);
  guarded([&] {
    if (owned) owned->value->leave(reason != nullptr ? reason : "");
  });
}

int chunkwise_run_open(chunkwise_team* team, const char* path, const char* options,
                       chunkwise_run** run) {
  return making_together(team, run, [&] {
    const auto [place, keep] = arguments_for(team, options, [&](Options& taken) {
      return std::tuple(text_of(path, "the path"), taken.small_integer("keep"));
    });
    return chunkwise_run{team->value, mpi::Run(*team->value, place, {.keep = keep})};
  });
}

int chunkwise_run_define(chunkwise_run* run, const char* name, const chunkwise_part* part,
                         const char* options) {
  return guarded([&] {
    const auto [member, held, how] = arguments_for(run, options, [&](Options& taken) {
      return std::tuple(text_of(name, "the name"), part_of(part), array_options(taken));
    });
    run->value.define(member, held, how);
  });
}

int chunkwise_run_restart(chunkwise_run* run, int32_t count, const chunkwise_buffer* buffers,
                          const char* options, int32_t* found, int64_t* step) {
  return guarded([&] {
    const auto [fields, wanted] = arguments_for(run, options, [&](Options& taken) {
      given(found, "the place for found") = 0;
      given(step, "the place for the step");
      return std::tuple(fields_of(buffers, count), taken.integer("step"));
    });
    if (const std::optional<mpi::Checkpoint> saved = run->value.restart(fields, wanted)) {
      *found = 1;
      *step = saved->step;
      run->attrs = saved->attrs;
    }
  });
}

const char* chunkwise_run_attrs(const chunkwise_run* run) {
  return run != nullptr ? run->attrs.c_str() : "{}";
}

int chunkwise_run_timestep(chunkwise_run* run, int64_t step, int32_t count,
                           const chunkwise_buffer* buffers, const double* time) {
  return guarded([&] {
    const mpi::Fields fields =
        arguments_for(run, nullptr, [&](Options&) { return fields_of(buffers, count); });
    run->value.timestep(step, fields, time != nullptr ? std::optional(*time) : std::nullopt);
  });
}

int chunkwise_run_read_timestep(chunkwise_run* run, int64_t step, int32_t count,
                                const chunkwise_buffer* buffers, double* time) {
  return guarded([&] {
    const mpi::Fields fields =
        arguments_for(run, nullptr, [&](Options&) { return fields_of(buffers, count); });
    const std::optional<double> stored = run->value.read_timestep(step, fields);
    if (time != nullptr) *time = stored.value_or(std::numeric_limits<double>::quiet_NaN());
  });
}

int chunkwise_run_checkpoint(chunkwise_run* run, int64_t step, int32_t count,
                             const chunkwise_buffer* buffers, const char* options) {
  return guarded([&] {
    const auto [fields, attrs] = arguments_for(run, options, [&](Options& taken) {
      return std::tuple(fields_of(buffers, count), taken.json("attrs").value_or("{}"));
    });
    run->value.checkpoint(step, fields, attrs);
  });
}

int chunkwise_run_wait(chunkwise_run* run) {
  return guarded([&] { given(run, "the run").value.wait(); });
}

int chunkwise_run_close(chunkwise_run* run) {
  const std::unique_ptr<chunkwise_run> owned(run);
  return guarded([&] {
    if (owned) owned->value.close();
  });
}

void chunkwise_run_abandon(chunkwise_run* run) { delete run; }
