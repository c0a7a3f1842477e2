// The heat equation in a cube. Kill it at any moment and start it again, on any number of ranks.
// It computes the same bits as heat.py, and either resumes the other's run.
//
//   mpiexec -n 4 example_heat heat.zarr STEPS [SIZE [DEDICATED_SERVERS [PEAK_FROM]]]
//
// Beside the field, it writes the highest temperature at each step from PEAK_FROM on.

#include <algorithm>
#include <chunkwise/mpi_transport.hpp>
#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

namespace cw = chunkwise;
using std::int64_t;

namespace {

constexpr double kDt = 0.125;  // In units of a cell's width squared over the diffusivity.
constexpr int64_t kStepsPerOutput = 2;
constexpr int64_t kStepsPerCheckpoint = 6;

/// This rank's planes of the cube, amid one layer of ghost cells.
class Slab {
 public:
  Slab(const cw::mpi::Distribution& part, int rank)
      : shape_(part.padded_shape()),
        row_(shape_[2]),
        plane_(shape_[1] * row_),
        u_(static_cast<std::size_t>(shape_[0] * plane_)),
        next_(u_) {
    const int64_t size = part.shape()[0];
    const int64_t first = part.start()[0];
    // With few planes for many ranks, the last ranks hold none.
    if (0 < first && first < size) below_ = rank - 1;
    if (first + part.local_shape()[0] < size) above_ = rank + 1;
    for_each_cell([&](int64_t z, int64_t y, int64_t x, int64_t at) {
      u_[at] = first + z < size / 2 && y < size / 3 && x >= size / 4 ? 100 : 0;
    });
  }

  cw::mpi::Fields fields() { return {{"u", cw::mpi::view(u_.data(), shape_)}}; }

  /// Takes one explicit step. The ghost cells outside the cube are its cold walls.
  void advance(MPI_Comm comm) {
    shift(1, below_, shape_[0] - 1, above_, comm);
    shift(shape_[0] - 2, above_, 0, below_, comm);
    for_each_cell([&](int64_t, int64_t, int64_t, int64_t at) {
      const double* u = &u_[at];
      const double around = u[-plane_] + u[plane_] + u[-row_] + u[row_] + u[-1] + u[1];
      next_[at] = *u + kDt * (around - 6 * *u);
    });
    u_.swap(next_);
  }

  /// The highest temperature on any rank.
  [[nodiscard]] double peak(MPI_Comm comm) const {
    double highest = 0;
    for_each_cell(
        [&](int64_t, int64_t, int64_t, int64_t at) { highest = std::max(highest, u_[at]); });
    MPI_Allreduce(MPI_IN_PLACE, &highest, 1, MPI_DOUBLE, MPI_MAX, comm);
    return highest;
  }

 private:
  template <class Visit>
  void for_each_cell(Visit visit) const {
    for (int64_t z = 1; z + 1 < shape_[0]; ++z) {
      for (int64_t y = 1; y + 1 < shape_[1]; ++y) {
        for (int64_t x = 1; x + 1 < row_; ++x)
          visit(z - 1, y - 1, x - 1, z * plane_ + y * row_ + x);
      }
    }
  }

  void shift(int64_t sent, int to, int64_t received, int from, MPI_Comm comm) {
    const int count = static_cast<int>(plane_);
    MPI_Sendrecv(&u_[sent * plane_], count, MPI_DOUBLE, to, 0, &u_[received * plane_], count,
                 MPI_DOUBLE, from, 0, comm, MPI_STATUS_IGNORE);
  }

  cw::Shape shape_;
  int64_t row_;
  int64_t plane_;
  std::vector<double> u_;
  std::vector<double> next_;
  int below_ = MPI_PROC_NULL;
  int above_ = MPI_PROC_NULL;
};

void simulate(cw::mpi::Team& team, MPI_Comm comm, const std::string& path, int64_t steps,
              int64_t size, int64_t peak_from) {
  const cw::mpi::Distribution part = team.distribute(
      {size, size, size}, {cw::mpi::block, cw::mpi::whole, cw::mpi::whole}, {.ghosts = {1}});
  Slab slab(part, team.rank());

  cw::mpi::Run run(team, path, {.keep = 3});
  run.define("u", part,
             {.dtype = cw::float32, .dims = cw::Dims{"z", "y", "x"}, .layout = {.codec = "zstd"}});
  run.define("peak", team.distribute({}, {}), {.attrs = R"({"long_name": "highest temperature"})"});
  if (team.rank() == 0) std::cout << "opening " << path << '\n' << std::flush;
  const auto saved = run.restart(slab.fields());
  for (int64_t step = saved ? saved->step + 1 : 0; step < steps; ++step) {
    slab.advance(comm);
    const double time = static_cast<double>(step + 1) * kDt;
    if (step >= peak_from) {
      const double peak = slab.peak(comm);
      run.timestep(step, {{"peak", cw::mpi::view(&peak, {})}}, time);
    }
    if (step % kStepsPerOutput == 0) run.timestep(step, slab.fields(), time);
    if (step % kStepsPerCheckpoint == 0) {
      run.checkpoint(step, slab.fields(), R"({"dt": )" + std::to_string(kDt) + "}");
      if (team.rank() == 0) std::cout << "checkpoint " << step << '\n' << std::flush;
    }
  }
  run.close();
}

void run_job(const std::vector<std::string>& arguments) {
  const int64_t size = arguments.size() > 2 ? std::stoll(arguments[2]) : 128;
  const int64_t peak_from = arguments.size() > 4 ? std::stoll(arguments[4]) : 0;
  cw::mpi::TeamOptions options;
  if (const int servers = arguments.size() > 3 ? std::stoi(arguments[3]) : 0; servers > 0) {
    options = {.servers = servers, .dedicated = true};
  }
  cw::mpi::Team team(cw::mpi::transport(MPI_COMM_WORLD), options);
  MPI_Comm comm = cw::mpi::compute_comm(team, MPI_COMM_WORLD);
  if (team.is_server()) {
    team.serve();
    return;
  }
  simulate(team, comm, arguments[0], std::stoll(arguments[1]), size, peak_from);
  team.close();
  MPI_Comm_free(&comm);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3 || argc > 6) {
    std::cerr << "usage: example_heat PATH STEPS [SIZE [DEDICATED_SERVERS [PEAK_FROM]]]\n";
    return 2;
  }
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    run_job({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
