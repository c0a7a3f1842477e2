// Subtracts the mean along the first axis, with the work shared among the ranks of an MPI job:
//
//   mpiexec -n 4 example_anomaly era.zarr/t anomaly.zarr

#include <chunkwise/chunkwise.hpp>
#include <chunkwise/mpi_transport.hpp>
#include <iomanip>
#include <iostream>

namespace cw = chunkwise;

int main(int argc, char** argv) try {
  if (argc != 3) throw cw::ValueError("usage: example_anomaly INPUT OUTPUT");
  MPI_Init(&argc, &argv);
  const cw::TransportPtr transport = cw::mpi::transport(MPI_COMM_WORLD);
  cw::Cluster cluster(transport);

  const cw::Array x = cw::open_array(argv[1]);
  const cw::Array anomaly = cluster.save(x - cw::mean(x, {.axis = 0}), argv[2]);
  const cw::Array spread = cluster.compute({cw::std(anomaly)}).front();
  if (transport->rank() == 0) std::cout << std::setprecision(17) << spread.item<double>() << '\n';

  cluster.close();
  MPI_Finalize();
  return 0;
} catch (const std::exception& error) {
  // Leaving without MPI_Finalize ends the whole job.
  std::cerr << error.what() << '\n';
  return 1;
}
