target_link_libraries(chunkwise_format PUBLIC chunkwise_array)
include(format/blosc2/part.cmake)
include(format/netcdf/part.cmake)
