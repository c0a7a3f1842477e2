option(CHUNKWISE_NETCDF "Read and write netCDF and HDF5" ON)
