/* Writes a time step, and ends without closing its run or its team. */

#include <chunkwise/chunkwise.h>
#include <mpi.h>

int main(void) {
  const int64_t whole = 4, own = 2, spread = CHUNKWISE_BLOCK;
  double values[] = {1, 2};
  const chunkwise_buffer u = {
      .data = values, .dtype = "float64", .ndim = 1, .shape = {own}, .name = "u"};
  chunkwise_team* team;
  chunkwise_part* part;
  chunkwise_run* run;
  MPI_Init(0, 0);
  const int failed = chunkwise_team_create(MPI_Comm_c2f(MPI_COMM_WORLD), 0, &team, 0) ||
                     chunkwise_team_distribute(team, 1, &whole, &spread, 0, &part) ||
                     chunkwise_run_open(team, "run.zarr", 0, &run) ||
                     chunkwise_run_define(run, "u", part, 0) ||
                     chunkwise_run_timestep(run, 0, 1, &u, 0);
  MPI_Finalize();
  return failed;
}
