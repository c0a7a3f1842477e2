"""Work that several MPI ranks or Dask workers share."""
