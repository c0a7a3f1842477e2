include(format/blosc2/part.cmake)
include(format/netcdf/part.cmake)
include(format/tiff/part.cmake)
